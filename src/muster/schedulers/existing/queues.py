"""Which of an existing scheduler's queues must be closed, and what is in the way of changing or removing each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from muster.clouds.cyclecloud.arrays import AUTOSCALE, GROUPED, PARTITION
from muster.clouds.cyclecloud.attributes import is_within
from muster.clouds.cyclecloud.plan.survey import Change, Survey
from muster.clouds.cyclecloud.status import LiveArray
from muster.plan.jobs import JobIndex, is_forced
from muster.plan.model import Pending
from muster.plan.observed import Job, hosts_in
from muster.plan.transition import closed_state
from muster.schedulers.existing.reading import Reading
from muster.slurm.hostlist import natural_key

_SLURM = "Configuration.slurm"
_REDEFINING = (
    "MachineType",
    "Azure.MaxScaleSetSize",
    GROUPED,
    *(f"{_SLURM}.{key}" for key in ("node_prefix", "use_pcpu", "dampen_memory", "dynamic_feature")),
)
"""With a change of these, the generator renames or resizes every node, and Slurm ends their jobs."""


@dataclass(frozen=True)
class Disturbance:
    """What a change of an array does to its live queue."""

    queue: str
    nodes: tuple[str, ...] | None
    """Those that must be free of jobs. None: the queue must be empty."""
    state: str
    """What the queue is set to while the change waits, if anything."""


@dataclass(frozen=True)
class Queues:
    survey: Survey
    scheduler: Reading

    @cached_property
    def _index(self) -> JobIndex:
        return JobIndex(self.scheduler.jobs)

    def _generated(self, arrays: Iterable[LiveArray]) -> set[str]:
        return {array.partition for array in arrays if array.attributes.get(AUTOSCALE) is not False}

    @cached_property
    def loose(self) -> list[str]:
        """Partitions that no array and no other file defines, so that regenerating deletes them."""
        backed = self._generated(self.survey.status.arrays.values()) | self.scheduler.by_hand
        new = {declared.queue.name for declared in self.survey.declared.values()}
        return [name for name in self.scheduler.partitions if name not in backed and name not in new]

    @cached_property
    def orphans(self) -> list[str]:
        cluster = self.survey.cluster
        spared = {*cluster.config.reconcile.keep, *(queue.name for queue in cluster.queues)}
        return [name for name in self.loose if name not in spared]

    @cached_property
    def leaving(self) -> list[str]:
        """The live partitions that are to go."""
        stale = self.survey.stale
        staying = self._generated(array for array in self.survey.status.arrays.values() if array not in stale)
        names = dict.fromkeys([*(array.partition for array in stale), *self.orphans])
        return [name for name in names if name in self.scheduler.partitions and name not in staying]

    def disturbance(self, change: Change) -> Disturbance | None:
        if not change.live or (shown := self.scheduler.partitions.get(change.live.partition)) is None:
            return None
        queue, keys = change.live.partition, [found.key for found in change.differences]
        nodes = tuple(sorted(hosts_in(shown.get("Nodes", "")), key=natural_key))
        if any(is_within(key, (PARTITION,)) for key in keys):
            return Disturbance(queue, None, "DRAIN")
        if any(is_within(key, _REDEFINING) for key in keys):
            return Disturbance(queue, nodes, "DOWN")
        surplus = nodes[len(self.survey.declared[change.wanted.name.lower()].queue.nodes) :]
        limited = any(is_within(key, ("MaxCount", "MaxCoreCount")) for key in keys)
        return Disturbance(queue, surplus, "") if surplus and limited else None

    def jobs(self, queue: str | None, nodes: Iterable[str] = ()) -> list[Job]:
        on_nodes = (job for node in nodes for job in self._index.by_node.get(node, ()))
        return list(dict.fromkeys([*self._index.by_queue.get(queue or "", ()), *on_nodes]))

    def _blockers(self, disturbance: Disturbance) -> list[Job]:
        return self.jobs(disturbance.queue) if disturbance.nodes is None else self.jobs(None, disturbance.nodes)

    def _members(self, queue: str) -> tuple[str, ...]:
        return () if queue in self.orphans else hosts_in(self.scheduler.partitions.get(queue, {}).get("Nodes", ""))

    @cached_property
    def in_the_way(self) -> dict[str, list[Job]]:
        """By the array that is to change or go, or by the partition that has no array."""
        found = {name: self.jobs(name) for name in self.orphans}
        for array in self.survey.stale:
            queue = array.partition if array.partition in self.leaving else None
            nodes = [*(node.name for node in array.running), *self._members(queue or "")]
            found[array.name] = self.jobs(queue, nodes)
        for change in self.survey.changes:
            disturbance = self.disturbance(change)
            found[change.wanted.name] = self._blockers(disturbance) if disturbance else []
        return found

    @cached_property
    def forced(self) -> list[Job]:
        jobs = dict.fromkeys(job for jobs in self.in_the_way.values() for job in jobs)
        return [job for job in jobs if is_forced(job, self.survey.options)]

    def unforced(self, jobs: Iterable[Job]) -> tuple[str, ...]:
        """The ids of those that this run does not end."""
        forced = set(self.forced)
        return tuple(job.id for job in jobs if job not in forced)

    @cached_property
    def pending(self) -> dict[str, Pending]:
        """With the keys of `in_the_way`."""
        return {name: pending for name, pending in self._pending() if pending.jobs or pending.reason}

    def _pending(self) -> Iterator[tuple[str, Pending]]:
        ids = {name: self.unforced(jobs) for name, jobs in self.in_the_way.items()}
        leaving = [(name, name, "") for name in self.orphans]
        leaving += [(array.name, array.partition, array.obstacle()) for array in self.survey.stale]
        for name, queue, obstacle in leaving:
            reservation = self.scheduler.reservations.get(queue)
            reasons = [
                *(["takes no new job, and is deleted once it is empty"] if ids[name] else []),
                *([f"the reservation {reservation} refers to it"] if reservation else []),
                *([f"its node array {obstacle}"] if obstacle else []),
            ]
            yield name, Pending(queue, ids[name], "; ".join(reasons))
        for change in self.survey.changes:
            if jobs := ids[change.wanted.name]:
                reason = "will change once no job runs on, or names, the nodes that the change replaces"
                yield change.wanted.name, Pending(change.queue, jobs, reason)

    @cached_property
    def states(self) -> dict[str, str]:
        """The state that each closed queue is to have. One that the admin had stopped stays stopped."""
        states = {name: closed_state(self.scheduler.partitions[name]) for name in self.leaving}
        for change in self.survey.changes:
            disturbance = self.disturbance(change)
            if disturbance and disturbance.state and change.wanted.name in self.pending:
                queue = disturbance.queue
                if self.scheduler.states[queue] == "UP" or queue in self.scheduler.stored.closed:
                    states[queue] = disturbance.state
        return states
