"""Node definitions as node groups, with config.yml's own keys wherever those say the same."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from muster.config.sections.nodes import NodeGroup
from muster.config.types import format_size
from muster.importers.result import given
from muster.importers.slurm.options import Carrier
from muster.render.nodes import define
from muster.slurm.hostlist import expand, fold
from muster.slurm.model import NodeDefinition, SlurmConfig
from muster.slurm.reading import brief
from muster.slurm.shape import devices, layout, resources

_LAYOUT = ("CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")
_NUMBER = re.compile("[1-9][0-9]{0,11}")
_RESOURCE = re.compile(r"([^:]+):(?:(?!no_consume:)([^:]+):)?([1-9][0-9]*[KMGTP]?)")


def node_groups(config: SlurmConfig, carrier: Carrier) -> Iterator[dict[str, Any]]:
    alike: dict[tuple[int, bool], list[str]] = defaultdict(list)
    for name, node in config.nodes.items():
        alike[id(node), name in config.hostnames].append(name)
    types = config.settings.get("GresTypes", "").split(",")
    guessed: list[str] = []
    for (_, renamed), names in alike.items():
        node, folded = config.nodes[names[0]], fold(names)
        own = [line for line in node.gres if line not in config.shared_gres]
        lines = (tuple(carrier.options("gres", dict(line)).items()) for line in own)
        carried = NodeDefinition(tuple(carrier.options("node", dict(node.options)).items()), tuple(filter(None, lines)))
        keys = _keys(carried, types)
        # GPUs without device files cannot work, so the nodes must have a gres.conf that was not copied.
        if "gpus" in keys and not node.gres:
            del keys["gres_conf"]
            guessed += names
        hostnames = in_order(folded, config.hostnames) if renamed else None
        yield given({"names": folded, "hostnames": hostnames}) | keys
    if guessed:
        remedy = "if that is wrong, put the nodes' gres.conf beside slurm.conf and import again"
        carrier.remark("node", "Gres", f"no gres.conf here covers {brief(guessed)}, so GPUs are /dev/nvidia*; {remedy}")


def in_order(hostlist: str, by_name: Mapping[str, str]) -> str:
    """The shortest list that pairs with a hostlist by position."""
    values = [by_name[name] for name in expand(hostlist)]
    folded = fold(values)
    return folded if len(set(values)) == 1 or expand(folded) == values else ",".join(values)


def _rendered(keys: Mapping[str, Any]) -> NodeDefinition | None:
    try:
        group = NodeGroup.model_validate({"names": "any", **keys})
    except ValidationError:
        return None
    return define(group, None, cloud=False, as_written=True)


def _keys(node: NodeDefinition, gres_types: Sequence[str]) -> dict[str, Any]:
    """What config.yml's own keys cannot say stays in Slurm's words, under `slurm:` and `gres_conf:`."""
    rest = dict(node.options)
    if rest.get("State", "").upper() == "UNKNOWN":
        del rest["State"]
    keys: dict[str, Any] = {}
    for options, own in (
        (_LAYOUT, _layout(node)),
        (("RealMemory",), _memory(node.get("RealMemory"))),
        (("Features",), given({"features": list(filter(None, node.get("Features").split(",")))})),
        (("Gres",), _resources(node, gres_types)),
    ):
        if own and _rendered(own):
            keys |= own
            rest = {key: value for key, value in rest.items() if key not in options}
    written = _rendered(keys)
    if written is None or devices(written) != devices(node):
        keys["gres_conf"] = [dict(line) for line in node.gres]
    return keys | given({"slurm": rest})


def _layout(node: NodeDefinition) -> dict[str, int]:
    stated = {key: value for key, value in node.options if key in _LAYOUT}
    meant = layout(node)
    if meant.boards > 1 or not all(map(_NUMBER.fullmatch, stated.values())):
        return {}
    if stated.keys() <= {"CPUs"}:
        return {"cpus": meant.cpus} if stated else {}
    cpus = int(stated.get("CPUs", meant.cpus))
    return given(
        {
            "cpus": None if cpus == meant.sockets * meant.cores_per_socket * meant.threads_per_core else cpus,
            "sockets": meant.sockets,
            "cores_per_socket": meant.cores_per_socket,
            "threads_per_core": meant.threads_per_core,
        }
    )


def _memory(megabytes: str) -> dict[str, str]:
    return {"memory": format_size(int(megabytes))} if _NUMBER.fullmatch(megabytes) else {}


def _resources(node: NodeDefinition, gres_types: Sequence[str]) -> dict[str, Any]:
    """Empty where the keys cannot say it: GPUs of several types, flags, or a name that GresTypes lacks."""
    keys: dict[str, Any] = {}
    for entry in resources(node):
        found = _RESOURCE.fullmatch(entry)
        if not found or found[1] not in gres_types or (found[1] == "gpu" and keys):
            return {}
        name, kind, count = found.groups()
        if name == "gpu":
            keys["gpus"] = given({"count": count, "type": kind, "vendor": _vendor(node)})
        else:
            keys.setdefault("gres", []).append(given({"name": name, "type": kind, "count": count}))
    return keys


def _vendor(node: NodeDefinition) -> str | None:
    flags = {dict(line).get("Flags", "") for line in node.gres}
    return next((vendor for vendor in ("nvidia", "amd") if f"{vendor}_gpu_env" in flags), None)
