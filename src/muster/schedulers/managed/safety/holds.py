"""A part of a change to Slurm's files that waits, while the rest goes ahead."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from muster.plan.context import PlanContext
from muster.plan.jobs import is_forced
from muster.plan.model import Pending
from muster.plan.observed import Job
from muster.slurm.editing import lost_sets, pruned
from muster.slurm.hostlist import fold
from muster.slurm.model import Partition, SlurmConfig, Switch

Values = tuple[tuple[str, str | None], ...]


class Part(NamedTuple):
    kind: Literal["slurm", "cgroup", "partition", "members", "sets", "definitions", "topology"]
    queue: str = ""
    values: Values = ()
    """The options that stay as they are. None is one that stays unset."""
    nodes: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        if self.kind == "topology":
            return "topology.conf"
        return fold(self.nodes) if self.nodes else self.queue or self.values[0][0]

    @property
    def words(self) -> str:
        if self.kind == "members":
            return f"stays in {self.queue}"
        if self.kind == "sets":
            return "keeps its node_sets"
        if self.kind == "partition":
            return f"keeps {', '.join(f'{key}={value}' for key, value in self.values if value) or self._unset}"
        return "stays as it is"

    @property
    def _unset(self) -> str:
        return f"{self.values[0][0]} unset"


class Hold(NamedTuple):
    part: Part
    jobs: tuple[Job, ...]
    why: str

    @property
    def pending(self) -> Pending:
        return Pending(self.part.target, tuple(job.id for job in self.jobs), f"{self.part.words} {self.why}")

    def is_forced(self, context: PlanContext) -> bool:
        return may_end(context, self.jobs)


def may_end(context: PlanContext, jobs: Collection[Job]) -> bool:
    """Ending only some of the jobs in the way would gain nothing, and a rollback ends none."""
    return bool(jobs) and not context.rollback_to and all(is_forced(job, context.options) for job in jobs)


def old_values(options: Mapping[str, str], *keys: str) -> Values:
    return tuple((key, options.get(key)) for key in keys)


def held_nodes(parts: Iterable[Part]) -> tuple[dict[str, list[str]], set[str]]:
    """The nodes that stay in each queue, and those that keep their definition."""
    members: dict[str, list[str]] = defaultdict(list)
    unchanged: set[str] = set()
    for part in parts:
        if part.kind == "members":
            members[part.queue] += part.nodes
        elif part.kind == "definitions":
            unchanged.update(part.nodes)
    return members, unchanged


def _with(options: Mapping[str, str], values: Values) -> dict[str, str]:
    return {key: value for key, value in {**options, **dict(values)}.items() if value is not None}


def with_old_options(config: SlurmConfig, parts: Iterable[Part], old: SlurmConfig) -> SlurmConfig:
    for part in sorted(parts, key=repr):
        if part.kind == "slurm":
            config = replace(config, settings=_with(config.settings, part.values))
        elif part.kind == "cgroup":
            config = replace(config, cgroup=_with(config.cgroup, part.values))
        elif part.kind == "partition":
            queue = config.partitions[part.queue]
            changed = replace(queue, options=_with(queue.options, part.values))
            config = replace(config, partitions={**config.partitions, part.queue: changed})
        elif part.kind == "sets":
            queue = _with_old_sets(config, part.queue, old.partitions[part.queue])
            config = replace(config, partitions={**config.partitions, part.queue: queue})
        elif part.kind == "topology":
            settings = _with(config.settings, part.values)
            switches = _with_new_nodes(old, config)
            config = replace(config, settings=settings, switches=switches, block_sizes=old.block_sizes)
    return config


def _with_old_sets(config: SlurmConfig, name: str, old: Partition) -> Partition:
    """A set's name may now stand for another feature."""
    queue = config.partitions[name]
    taken = dict(pair for other in config.partitions.values() for pair in other.sets)
    sets = tuple(
        (own if taken.get(own, feature) == feature else f"muster-old-{feature}", feature)
        for own, feature in lost_sets(old, queue)
    )
    members = dict.fromkeys((*queue.nodes, *(node for node, kind in config.nodes.items() if kind.is_in(sets))))
    return replace(queue, nodes=tuple(members), sets=(*queue.sets, *sets))


def _with_new_nodes(old: SlurmConfig, new: SlurmConfig) -> Mapping[str, Switch]:
    """The old tree. Nodes that it does not know get a switch of their own, and those that have gone leave it."""
    added = tuple(name for name in new.nodes if name not in old.nodes)
    switches = {**old.switches, **({"muster-added": Switch(added)} if added and old.switches else {})}
    if waiting := old.switches.get("muster-added"):
        switches["muster-added"] = Switch((*waiting.nodes, *added))
    return pruned(switches, new.nodes)
