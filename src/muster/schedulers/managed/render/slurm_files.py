"""A Slurm configuration as text. Equal configurations give equal bytes, however they were arrived at."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from muster.render.templates import fill
from muster.site.model import Cluster
from muster.slurm.grammar import quote
from muster.slurm.hostlist import expand, fold, natural_key
from muster.slurm.model import NodeDefinition, Pairs, Partition, SlurmConfig, uses_blocks
from muster.slurm.values import lines_of

_AlikeNodes = dict[tuple[NodeDefinition, bool, bool], list[str]]
"""The nodes that can share a line: by definition, whether they have a NodeAddr, and whether a NodeHostname."""


def _line(pairs: Iterable[tuple[str, str]]) -> str:
    return " ".join(f"{key}={quote(value)}" for key, value in pairs)


def _alike_nodes(config: SlurmConfig) -> _AlikeNodes:
    # By identity first: hashing a definition for each of 100,000 nodes is the slow way.
    by_identity: dict[tuple[int, bool, bool], list[str]] = defaultdict(list)
    for name, definition in config.nodes.items():
        by_identity[id(definition), name in config.addresses, name in config.hostnames].append(name)
    alike: _AlikeNodes = defaultdict(list)
    for (_, addressed, renamed), names in by_identity.items():
        alike[config.nodes[names[0]], addressed, renamed] += names
    return alike


def _node_lines(config: SlurmConfig, alike: _AlikeNodes) -> list[str]:
    lines = {}
    for (definition, addressed, renamed), names in alike.items():
        folded = fold(names)
        pairs = [("NodeName", folded)]
        if renamed:
            pairs.append(("NodeHostname", ",".join(config.hostnames[name] for name in expand(folded))))
        if addressed:
            pairs.append(("NodeAddr", ",".join(config.addresses[name] for name in expand(folded))))
        lines[folded] = _line([*pairs, *definition.options])
    return [lines[folded] for folded in sorted(lines, key=lambda folded: (natural_key(folded), folded))]


def _gres_lines(config: SlurmConfig, alike: _AlikeNodes) -> Iterator[str]:
    yield from map(_line, config.shared_gres)
    sharing: dict[tuple[Pairs, ...], list[str]] = defaultdict(list)
    for (definition, _, _), names in alike.items():
        if definition.gres:
            sharing[definition.gres] += names
    entries = {fold(names): gres for gres, names in sharing.items()}
    for folded in sorted(entries, key=natural_key):
        yield from (
            _line([("NodeName", folded), *entry]) for entry in entries[folded] if entry not in config.shared_gres
        )


def _switch_lines(config: SlurmConfig) -> Iterator[str]:
    kind = "BlockName" if uses_blocks(config.settings) else "SwitchName"
    for name, switch in config.switches.items():
        below = ("Nodes", fold(switch.nodes)) if switch.nodes else ("Switches", ",".join(switch.switches))
        yield _line([(kind, name), below])
    if config.block_sizes:
        yield _line([("BlockSizes", config.block_sizes)])


def members(partition: Partition, config: SlurmConfig) -> str:
    if not partition.sets:
        return fold(partition.nodes)
    named = fold(name for name in partition.nodes if not config.nodes[name].is_in(partition.sets))
    return ",".join(filter(None, [named, *(name for name, _ in partition.sets)]))


def _partition_lines(config: SlurmConfig) -> Iterator[str]:
    sets = {name: feature for partition in config.partitions.values() for name, feature in partition.sets if feature}
    for name, feature in sets.items():
        yield _line([("NodeSet", name), ("Feature", feature)])
    for name, partition in config.partitions.items():
        yield _line([("PartitionName", name), ("Nodes", members(partition, config)), *partition.options.items()])


def slurm_files(config: SlurmConfig, cluster: Cluster | None = None) -> dict[str, str]:
    """With a cluster, through its admin's templates."""
    alike = _alike_nodes(config)
    nodes, gres = _node_lines(config, alike), list(_gres_lines(config, alike))
    settings = [(key, line) for key, value in config.settings.items() for line in lines_of(key, value)]
    # Right after ClusterName.
    settings[1:1] = [("SlurmctldHost", host) for host in config.controllers]
    lines = [*(_line([pair]) for pair in settings), *map(_line, config.power_actions)]
    partitions = list(_partition_lines(config))
    return {
        "slurm.conf": fill(cluster, "slurm/slurm.conf", settings=lines, nodes=nodes, partitions=partitions),
        "gres.conf": fill(cluster, "slurm/gres.conf", lines=gres),
        "cgroup.conf": fill(cluster, "slurm/cgroup.conf", lines=[_line([pair]) for pair in config.cgroup.items()]),
        "topology.conf": fill(cluster, "slurm/topology.conf", lines=list(_switch_lines(config))),
    }


def without_queues(slurm_conf: str) -> str:
    """Client commands ask the controller about partitions, so a login host can do without them."""
    return "".join(line for line in slurm_conf.splitlines(keepends=True) if not line.startswith("PartitionName="))
