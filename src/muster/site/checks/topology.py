"""`topology:`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from muster.config.problems import KeyPath, Problem, suggestion
from muster.config.sections.nodes import SwitchSection
from muster.site.model import Cluster
from muster.site.slurm_options import allows_dynamic_nodes, passed_through
from muster.site.topology import ROOT, UNPLACED, adds_switches, has_cloud_queues, has_own_topology
from muster.slurm.hostlist import fold


def check(cluster: Cluster) -> Iterator[Problem]:
    config, topology = cluster.config, cluster.config.topology
    static_nodes = cluster.nodes.keys() - cluster.cloud_nodes.keys()
    if allows_dynamic_nodes(cluster):
        # Any other name may be that of a node which has yet to join.
        named = {node for switch in topology.switches for node in switch.nodes}
        named.update(node for block in topology.blocks for node in block.nodes)
        static_nodes |= named - cluster.nodes.keys()
        if named <= cluster.nodes.keys():
            yield from _unplaced_sets(cluster)
    yield from _check_switches(topology.switches, static_nodes)
    for index, switch in enumerate(topology.switches):
        if switch.name in (UNPLACED, ROOT) and adds_switches(config):
            message = f"Muster uses the name {switch.name} itself; choose another"
            yield Problem(("topology", "switches", index, "name"), message)
    if topology.blocks and (topology.switches or has_cloud_queues(config)):
        yield Problem(("topology", "blocks"), "Slurm takes blocks or switches, which cloud queues need; keep one kind")
    if topology.block_sizes and not topology.blocks:
        yield Problem(("topology", "block_sizes"), "there are no blocks; add them, or remove this")
    for index, block in enumerate(topology.blocks):
        yield from _unknown_nodes(block.nodes, static_nodes, ("topology", "blocks", index, "nodes"))


def _unplaced_sets(cluster: Cluster) -> Iterator[Problem]:
    config = cluster.config
    is_optional = any("topooptional" in value.lower() for _, value in passed_through(cluster, "TopologyParam"))
    if config.defaults == "muster" and has_own_topology(config) and not is_optional:
        message = "Slurm starts no job on a dynamic node that is under no switch or block; name them under topology:"
        indexes = (index for index, queue in enumerate(config.queues) if queue.node_sets)
        yield from (Problem(("queues", index, "node_sets"), message, "warning") for index in indexes)


def _unknown_nodes(nodes: Sequence[str], static_nodes: Collection[str], path: KeyPath) -> Iterator[Problem]:
    if unknown := [node for node in nodes if node not in static_nodes]:
        yield Problem(path, f"{fold(unknown)} is in no queue or node group; add it, or mend the range")


def _check_switches(declared: Sequence[SwitchSection], static_nodes: Collection[str]) -> Iterator[Problem]:
    names = {switch.name for switch in declared}
    for index, switch in enumerate(declared):
        path: KeyPath = ("topology", "switches", index)
        if bool(switch.nodes) == bool(switch.switches):
            yield Problem(path, f"switch {switch.name} needs either nodes or switches, and not both")
        yield from _unknown_nodes(switch.nodes, static_nodes, (*path, "nodes"))
        for child in switch.switches:
            if child not in names:
                remedy = suggestion(child, names - {switch.name}, "declare it")
                yield Problem((*path, "switches"), f"there is no switch {child}; {remedy}")
    yield from _cycle({switch.name: switch.switches for switch in declared})


def _cycle(children: Mapping[str, Sequence[str]]) -> Iterator[Problem]:
    try:
        TopologicalSorter(children).prepare()
    except CycleError as error:
        loop = error.args[1]
        path = ("topology", "switches", list(children).index(loop[0]), "switches")
        yield Problem(path, f"the switches {' > '.join(reversed(loop))} form a loop; remove one link")
