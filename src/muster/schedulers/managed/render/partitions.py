"""A queue's partition."""

from collections.abc import Iterable, Mapping

from muster.config.types import UNLIMITED
from muster.render.options import in_slurms_spelling
from muster.render.queues import distinct_definitions
from muster.site.model import Queue
from muster.slurm.model import NodeDefinition, Partition, Settings
from muster.slurm.shape import layout, number
from muster.slurm.times import format_slurm_time

_MEMORY_DEFAULTS = frozenset({"DefMemPerCPU", "DefMemPerNode"})


def memory_per_cpu(definitions: Iterable[NodeDefinition]) -> int:
    """A CPU's share on the queue's leanest node; 0 where the memory of a node is not known."""
    shares = [(number(node, "RealMemory") - number(node, "MemSpecLimit")) // layout(node).cpus for node in definitions]
    return max(0, min(shares, default=0))


def partition(
    queue: Queue,
    is_default: bool,
    nodes: Mapping[str, NodeDefinition],
    settings: Settings,
    from_roles: Settings,
    before: Partition | None = None,
) -> Partition:
    """A job's default memory follows from those of the queue's nodes that are in `nodes`, or else stays as `before`."""
    config = queue.config
    options = {"Default": "YES" if is_default else "NO"}
    for key, seconds in (("MaxTime", config.max_time), ("DefaultTime", config.default_time)):
        if seconds is not None:
            options[key] = format_slurm_time(None if seconds == UNLIMITED else seconds)
    given = {**from_roles, **in_slurms_spelling("partition", config.slurm)}
    share = memory_per_cpu(distinct_definitions(queue.nodes, nodes))
    if not share and before and (kept := before.options.get("DefMemPerCPU", "")).isdigit():
        share = int(kept)
    if share and not _MEMORY_DEFAULTS.intersection([*given, *settings]):
        limits = (given.get(key) or settings.get(key, "") for key in ("MaxMemPerCPU", "MaxMemPerNode"))
        options["DefMemPerCPU"] = str(min([share, *(int(text) for text in limits if text.isdigit() and int(text))]))
    sets = tuple(dict.fromkeys(node_set.pair for node_set in config.node_sets))
    return Partition(queue.nodes, options | given | {"State": given.get("State", "UP").upper()}, sets)
