"""Which changes to a node Slurm cannot make under a job."""

from muster.slurm.model import NodeDefinition, SlurmConfig
from muster.slurm.shape import shape


def _memory(node: NodeDefinition) -> int:
    return int(value) if (value := node.get("RealMemory")).isdigit() else 1


def redefined(before: SlurmConfig, after: SlurmConfig) -> dict[tuple[NodeDefinition, NodeDefinition], list[str]]:
    """The nodes of both whose definition differs, by the old and the new one."""
    by_identity: dict[tuple[int, int], list[str]] = {}
    for name, new in after.nodes.items():
        if (old := before.nodes.get(name)) is not None and old is not new:
            by_identity.setdefault((id(old), id(new)), []).append(name)
    changed: dict[tuple[NodeDefinition, NodeDefinition], list[str]] = {}
    for names in by_identity.values():
        old, new = before.nodes[names[0]], after.nodes[names[0]]
        if (dict(old.options), old.gres) != (dict(new.options), new.gres):
            changed.setdefault((old, new), []).extend(names)
    return changed


def disturbed(before: SlurmConfig, after: SlurmConfig) -> list[str]:
    """The nodes that must be idle for their change."""
    return [
        name
        for (old, new), names in redefined(before, after).items()
        if shape(old) != shape(new) or _memory(new) < _memory(old)
        for name in names
    ]
