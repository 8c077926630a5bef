"""Helpers for going from one Slurm configuration to another."""

from collections import defaultdict
from collections.abc import Collection

from muster.slurm.model import NodeDefinition, Pairs, Partition, SlurmConfig, Switch


def redefined(before: SlurmConfig, after: SlurmConfig) -> dict[tuple[NodeDefinition, NodeDefinition], list[str]]:
    """The nodes of both whose definition differs, by the old and the new one."""
    by_identity: dict[tuple[int, int], list[str]] = defaultdict(list)
    for name, new in after.nodes.items():
        if (old := before.nodes.get(name)) is not None and old is not new:
            by_identity[id(old), id(new)].append(name)
    changed: dict[tuple[NodeDefinition, NodeDefinition], list[str]] = {}
    for names in by_identity.values():
        old, new = before.nodes[names[0]], after.nodes[names[0]]
        if (dict(old.options), old.gres) != (dict(new.options), new.gres):
            changed.setdefault((old, new), []).extend(names)
    return changed


def lost_sets(before: Partition, after: Partition) -> Pairs:
    """The node sets whose dynamic nodes the queue would no longer get."""
    features = {feature for _, feature in after.sets}
    return tuple((name, feature) for name, feature in before.sets if features.isdisjoint(("", feature)))


def pruned(switches: dict[str, Switch], nodes: Collection[str]) -> dict[str, Switch]:
    """Slurm refuses a switch with nothing under it."""
    while True:
        known = {
            name: Switch(
                tuple(node for node in switch.nodes if node in nodes),
                tuple(child for child in switch.switches if child in switches),
            )
            for name, switch in switches.items()
        }
        left = {name: switch for name, switch in known.items() if switch.nodes or switch.switches}
        if len(left) == len(switches):
            return left
        switches = left
