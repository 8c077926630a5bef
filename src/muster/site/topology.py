"""Put every node under a switch."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from muster.config.problems import KeyPath, Problem, suggestion
from muster.config.sections.cluster import ClusterSection
from muster.config.sections.nodes import SwitchSection
from muster.site.model import Queue
from muster.slurm.hostlist import fold
from muster.slurm.model import Switch

UNPLACED = "muster-unplaced"
ROOT = "muster-root"
_MAX_NAME = 63


def _has_cloud(config: ClusterSection) -> bool:
    return any(queue.backend != "static" for queue in config.queues)


def _is_completed(config: ClusterSection) -> bool:
    """Whether Muster adds switches of its own."""
    return config.defaults == "muster" or _has_cloud(config)


def resolve_switches(
    config: ClusterSection, static_nodes: Collection[str], queues: Sequence[Queue]
) -> dict[str, Switch]:
    if config.topology.blocks:
        return {block.name: Switch(block.nodes) for block in config.topology.blocks}
    declared = config.topology.switches
    switches = {switch.name: Switch(switch.nodes, switch.switches) for switch in declared}
    if not _is_completed(config):
        return switches
    placed = {node for switch in declared for node in switch.nodes}
    if unplaced := tuple(node for node in static_nodes if node not in placed):
        children = {child for switch in declared for child in switch.switches}
        roots = [name for name in switches if name not in children]
        switches[UNPLACED] = Switch(unplaced)
        # Several roots are islands that the admin made on purpose.
        if len(roots) == 1:
            switches[ROOT] = Switch(switches=(roots[0], UNPLACED))
    for queue in queues:
        # No common parent: InfiniBand does not cross placement groups, so a job must not either.
        groups = queue.placement_groups or ([queue.nodes] if queue.vm_size and queue.nodes else [])
        for index, group in enumerate(groups):
            suffix = f"-pg{index}" if queue.placement_groups else "-nodes"
            name = queue.name[: _MAX_NAME - len(suffix) - 3] + suffix
            while name in switches:
                name += "_"
            switches[name] = Switch(group)
    return switches


def check_topology(config: ClusterSection, static_nodes: Collection[str]) -> Iterator[Problem]:
    topology = config.topology
    yield from _check_switches(topology.switches, static_nodes)
    for index, switch in enumerate(topology.switches):
        if switch.name in (UNPLACED, ROOT) and _is_completed(config):
            message = f"Muster uses the name {switch.name} itself; choose another"
            yield Problem(("topology", "switches", index, "name"), message)
    if topology.blocks and (topology.switches or _has_cloud(config)):
        yield Problem(("topology", "blocks"), "Slurm takes blocks or switches, which cloud queues need; keep one kind")
    if topology.block_sizes and not topology.blocks:
        yield Problem(("topology", "block_sizes"), "there are no blocks; add them, or remove this")
    for index, block in enumerate(topology.blocks):
        yield from _unknown_nodes(block.nodes, static_nodes, ("topology", "blocks", index, "nodes"))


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
                way_out = suggestion(child, names - {switch.name}, "declare it")
                yield Problem((*path, "switches"), f"there is no switch {child}; {way_out}")
    yield from _cycle({switch.name: switch.switches for switch in declared})


def _cycle(children: Mapping[str, Sequence[str]]) -> Iterator[Problem]:
    try:
        TopologicalSorter(children).prepare()
    except CycleError as error:
        loop = error.args[1]
        path = ("topology", "switches", list(children).index(loop[0]), "switches")
        yield Problem(path, f"the switches {' > '.join(reversed(loop))} form a loop; remove one link")
