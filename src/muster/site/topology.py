"""Put every node under a switch."""

from collections.abc import Collection, Sequence

from muster.config.sections.cluster import ClusterSection
from muster.site.model import Queue
from muster.slurm.model import Switch

UNPLACED = "muster-unplaced"
ROOT = "muster-root"
_MAX_NAME = 60
"""A name has up to 63 characters. The rest is for the underscores that make a name unique."""


def has_cloud_queues(config: ClusterSection) -> bool:
    return any(queue.backend != "static" for queue in config.queues)


def adds_switches(config: ClusterSection) -> bool:
    """Whether Muster completes the declared topology with switches of its own."""
    return config.defaults == "muster" or has_cloud_queues(config)


def has_own_topology(config: ClusterSection) -> bool:
    """Otherwise there is one switch at most, which stands for no network."""
    return bool(config.topology.switches or config.topology.blocks) or has_cloud_queues(config)


def resolve_switches(
    config: ClusterSection, static_nodes: Collection[str], queues: Sequence[Queue]
) -> dict[str, Switch]:
    if config.topology.blocks:
        return {block.name: Switch(block.nodes) for block in config.topology.blocks}
    declared = config.topology.switches
    switches = {switch.name: Switch(switch.nodes, switch.switches) for switch in declared}
    if not adds_switches(config):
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
            name = queue.name[: _MAX_NAME - len(suffix)] + suffix
            while name in switches:
                name += "_"
            switches[name] = Switch(group)
    return switches
