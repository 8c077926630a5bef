"""A configuration on the way from the running one to the declared one."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from muster.render.options import merge_settings
from muster.render.queues import distinct_definitions
from muster.schedulers.managed.render.partitions import memory_per_cpu
from muster.schedulers.managed.render.slurm import gres_types
from muster.slurm.editing import pruned
from muster.slurm.model import NodeDefinition, Partition, SlurmConfig, Switch


def intermediate_config(
    desired: SlurmConfig,
    running: SlurmConfig,
    *,
    old_nodes: Collection[str],
    absent_nodes: Collection[str],
    old_queues: Mapping[str, Partition],
    old_members: Mapping[str, Collection[str]],
) -> SlurmConfig:
    """`desired` without `absent_nodes`, and with the old nodes, queues and members of queues as they run now."""
    if not (old_nodes or absent_nodes or old_queues or old_members):
        return desired
    nodes = {name: node for name, node in desired.nodes.items() if name not in absent_nodes}
    nodes |= {name: running.nodes[name] for name in old_nodes}
    undeclared = {name for name in old_nodes if name not in desired.nodes}

    def per_node(new: Mapping[str, str], old: Mapping[str, str]) -> dict[str, str]:
        declared = {name: value for name, value in new.items() if name in nodes}
        return declared | {name: old[name] for name in undeclared & old.keys()}

    def with_old_members(name: str, queue: Partition) -> Partition:
        members = dict.fromkeys((*queue.nodes, *old_members.get(name, ())))
        return replace(queue, nodes=tuple(node for node in members if node in nodes))

    partitions = {name: with_old_members(name, queue) for name, queue in {**desired.partitions, **old_queues}.items()}
    waiting = {*old_nodes, *(node for members in old_members.values() for node in members)}
    for name, queue in desired.partitions.items():
        if not waiting.isdisjoint(partitions[name].nodes):
            wanted = memory_per_cpu(distinct_definitions(queue.nodes, desired.nodes))
            partitions[name] = _with_fitting_memory(partitions[name], nodes, wanted, running.partitions.get(name))
    in_use = distinct_definitions(old_nodes, running.nodes)
    old_gres = gres_types(in_use) if any(node.get("Gres") for node in in_use) else {}
    dynamic = (name for switch in desired.switches.values() for name in switch.nodes if name not in desired.nodes)
    return replace(
        desired,
        settings=merge_settings(desired.settings, old_gres),
        nodes=nodes,
        addresses=per_node(desired.addresses, running.addresses),
        hostnames=per_node(desired.hostnames, running.hostnames),
        partitions=partitions,
        switches=pruned(_with_old_places(desired.switches, running.switches, undeclared), {*nodes, *dynamic}),
    )


def _with_fitting_memory(
    queue: Partition, nodes: Mapping[str, NodeDefinition], coming_share: int, before: Partition | None
) -> Partition:
    """A default that suits the nodes as they will be is not raised above what they have now."""
    wanted, old = (options.get("DefMemPerCPU", "") for options in (queue.options, before.options if before else {}))
    if not wanted.isdigit() or int(wanted) > coming_share:
        return queue
    most = max(memory_per_cpu(distinct_definitions(queue.nodes, nodes)), int(old) if old.isdigit() else 0)
    return replace(queue, options={**queue.options, "DefMemPerCPU": str(most)}) if 0 < most < int(wanted) else queue


def _with_old_places(new: Mapping[str, Switch], old: Mapping[str, Switch], nodes: set[str]) -> dict[str, Switch]:
    """Nodes that are leaving stay under their switches, so that a queued job can still span them."""
    if not new:
        return {}
    switches = dict(new)
    parents = {child: name for name, switch in old.items() for child in switch.switches}
    for name, switch in old.items():
        below = Switch(tuple(node for node in switch.nodes if node in nodes))
        place = name if below.nodes else None
        # Up the old tree, until it meets the new one.
        while place:
            own = place
            # A switch holds either nodes or switches, so a name that is now of the other kind cannot be reused.
            while own in switches and bool(switches[own].nodes) != bool(below.nodes):
                own += "_"
            there = switches.get(own, Switch())
            switches[own] = Switch(
                (*there.nodes, *below.nodes), tuple(dict.fromkeys((*there.switches, *below.switches)))
            )
            place = None if own in new else parents.get(place)
            below = Switch(switches=(own,))
    return switches
