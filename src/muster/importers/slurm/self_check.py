"""Render what was imported, read that back, and compare it with the source by what it means to Slurm."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from muster.render.facts import Facts
from muster.schedulers.managed.render.slurm import controller_line, slurm_config
from muster.schedulers.managed.render.slurm_files import slurm_files
from muster.site.model import Cluster
from muster.slurm import shape
from muster.slurm.hostlist import fold
from muster.slurm.model import NodeDefinition, Pairs, Partition, SlurmConfig
from muster.slurm.reader import read_config
from muster.slurm.reading import brief
from muster.slurm.times import format_slurm_time, is_slurm_time, parse_duration
from muster.slurm.values import SLURM_YES
from muster.slurm.version import SlurmVersion

_SHAPE = frozenset({"CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore", "Gres"})
_Meaning = Mapping[str, str]


def self_check(source: SlurmConfig, cluster: Cluster, release: SlurmVersion) -> list[str]:
    files = slurm_files(slurm_config(cluster, Facts(release)))
    result = read_config({f"/etc/slurm/{name}": text for name, text in files.items()})
    return [f"differs from the source: {difference}" for difference in differences(source, result)]


def differences(source: SlurmConfig, result: SlurmConfig) -> Iterator[str]:
    yield from _differing(_cluster(source), _cluster(result))
    yield from (f"cgroup.conf: {text}" for text in _differing(source.cgroup, result.cgroup))
    for kind, meanings in (("node", _nodes), ("partition", _partitions), ("switch", _switches)):
        old, new = meanings(source), meanings(result)
        # Alike nodes share one meaning, and are compared once.
        alike: dict[tuple[int, int], list[str]] = defaultdict(list)
        for name in {**old, **new}:
            alike[id(old.get(name)), id(new.get(name))].append(name)
        found: dict[str, list[str]] = defaultdict(list)
        for names in alike.values():
            before, after = old.get(names[0]), new.get(names[0])
            if before is None or after is None:
                found["is new" if before is None else "is left out"] += names
                continue
            for text in _differing(before, after):
                found[text] += names
        yield from (f"{kind} {brief(names)}: {text}" for text, names in found.items())
    for key, old_names, new_names in (
        ("NodeAddr", source.addresses, result.addresses),
        ("NodeHostname", source.hostnames, result.hostnames),
    ):
        if moved := [name for name in {**old_names, **new_names} if old_names.get(name) != new_names.get(name)]:
            yield f"node {brief(moved)}: {key} differs"


def _differing(old: _Meaning, new: _Meaning) -> Iterator[str]:
    for key in {**old, **new}:
        before, after = old.get(key, ""), new.get(key, "")
        if before != after:
            yield f"{key} was {_shown(key, before)}, and is {_shown(key, after)}"


def _shown(key: str, value: str) -> str:
    return "a password" if value and key.lower().endswith("pass") else value or "unset"


def _lines(lines: tuple[Pairs, ...] | list[Pairs]) -> str:
    return "; ".join(" ".join(map("=".join, line)) for line in lines)


def _controller(line: str) -> str:
    name, _, address = line.rstrip(")").partition("(")
    return controller_line(name, address or name)


def _cluster(config: SlurmConfig) -> _Meaning:
    return {
        **config.settings,
        "ClusterName": config.settings.get("ClusterName", "").lower(),
        "SlurmctldHost": ",".join(map(_controller, config.controllers)),
        "PowerAction": _lines(config.power_actions).lower(),
        "BlockSizes": config.block_sizes,
        "gres.conf for dynamic nodes": _lines(config.shared_gres),
    }


def _node(node: NodeDefinition) -> _Meaning:
    options = {key: value for key, value in node.options if key not in _SHAPE}
    layout = shape.layout(node)._asdict()
    return {
        **options,
        **{key: str(number) for key, number in layout.items()},
        "State": options.get("State", "UNKNOWN").upper(),
        "Gres": ",".join(sorted(shape.resources(node))),
        "gres.conf": _lines(shape.devices(node)),
    }


def _nodes(config: SlurmConfig) -> Mapping[str, _Meaning]:
    meanings = {key: _node(node) for key, node in {id(node): node for node in config.nodes.values()}.items()}
    return {name: meanings[id(node)] for name, node in config.nodes.items()}


def _time(text: str) -> str:
    return format_slurm_time(parse_duration(text)) if is_slurm_time(text) else text


def _partition(partition: Partition, nodes: str) -> _Meaning:
    options = partition.options
    return {
        **options,
        "Nodes": nodes,
        "node sets": _lines([partition.sets]),
        "State": options.get("State", "UP").upper(),
        "Default": "YES" if options.get("Default", "").lower() in SLURM_YES else "NO",
        "MaxTime": _time(options.get("MaxTime", "UNLIMITED")),
        "DefaultTime": _time(options["DefaultTime"]) if "DefaultTime" in options else "",
    }


def _partitions(config: SlurmConfig) -> Mapping[str, _Meaning]:
    # Partitions of the same nodes share one tuple, which may be long.
    folded = {key: fold(nodes) for key, nodes in {id(it.nodes): it.nodes for it in config.partitions.values()}.items()}
    return {name: _partition(it, folded[id(it.nodes)]) for name, it in config.partitions.items()}


def _switches(config: SlurmConfig) -> Mapping[str, _Meaning]:
    return {name: {"Nodes": fold(it.nodes), "Switches": fold(it.switches)} for name, it in config.switches.items()}
