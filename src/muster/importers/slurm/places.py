"""The line of Slurm's files that a key of the imported config.yml came from."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from muster.slurm.hostlist import expand
from muster.slurm.reading import Reading

_LISTS = {
    "nodes": "node",
    "queues": "partition",
    "topology.switches": "switch",
    "topology.blocks": "switch",
    "power_actions": "power action",
}
_SETTINGS = {
    "name": ("ClusterName",),
    "controller": ("SlurmctldHost", "ControlMachine"),
    "addresses": ("ControlAddr", "NodeAddr", "NodeName"),
}


def place_of(key_path: str, cause: str, values: Mapping[str, Any], reading: Reading) -> str:
    """Empty for a key that no line gave, such as a flag's."""
    return next(filter(None, _candidates(key_path, cause, values, reading)), "")


def _candidates(key_path: str, cause: str, values: Mapping[str, Any], reading: Reading) -> Iterator[str | None]:
    top, _, rest = re.sub(r"\[\d+\]$", "", key_path).partition(".")
    if (item := re.match(r"([a-z_.]+)\[(\d+)\]", key_path)) and item[1] in _LISTS:
        entries: Any = values
        for key in item[1].split("."):
            entries = entries[key]
        entry = entries[int(item[2])]
        yield reading.definitions.get(
            (_LISTS[item[1]], entry["name"] if "name" in entry else expand(entry["names"])[0])
        )
    elif top in ("controller", "addresses"):
        # The cause names the host, or the range, that is at fault.
        words = {rest, *re.findall(r"[^\s'\",;]+", cause)}
        hosts = reading.definitions.items()
        yield from (place for (kind, name), place in hosts if kind in ("controller", "node") and name in words)
    elif top == "gres_conf" or top.startswith("gres_conf["):
        yield from (reading.places.get(("gres", key)) for key in (rest, "Name", "AutoDetect"))
    yield reading.places.get(("cgroup" if top == "cgroup" else "slurm", rest))
    for key in _SETTINGS.get(top, ()):
        yield reading.places.get(("slurm", key)) or reading.places.get(("node", key))
