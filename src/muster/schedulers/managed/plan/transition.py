"""How far the cluster can move towards the file now, without hurting a job."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Literal

from muster.plan.context import PlanContext
from muster.plan.jobs import JobIndex, is_forced, new_queues
from muster.plan.model import Pending
from muster.plan.observed import Job, Live, hosts_in
from muster.plan.state import Names
from muster.plan.transition import JOBS_UNKNOWN, Transition, closed_state
from muster.schedulers.managed.plan.intermediate import intermediate_config
from muster.schedulers.managed.plan.node_changes import disturbed
from muster.schedulers.managed.safety import job_memory, settings
from muster.schedulers.managed.safety.holds import Part, held_nodes, with_old_options
from muster.schedulers.managed.safety.stranding import Stranding
from muster.slurm.hostlist import fold
from muster.slurm.model import Partition, SlurmConfig

_FROM_LIVE = ("MaxTime", "AllowGroups", "AllowAccounts", "PriorityTier", "Hidden", "RootOnly", "State")
"""The options that are carried into the files from a partition that only scontrol knows."""


def transition(context: PlanContext, holds: Mapping[str, str]) -> Transition:
    return _Planner(context, holds).result()


def _with_live(running: SlurmConfig, live: Live | None) -> SlurmConfig:
    """A reconfigure drops partitions and members that only scontrol knows, so they count as running too."""
    partitions = dict(running.partitions)
    for name, shown in live.partitions.items() if live else ():
        written = partitions.get(name) or Partition((), {key: shown[key] for key in _FROM_LIVE if key in shown})
        hostlist = shown.get("Nodes", "(null)")
        members = running.nodes if hostlist == "ALL" else hosts_in(hostlist)
        known = set(written.nodes)
        extra = [node for node in members if node not in known and node in running.nodes]
        partitions[name] = replace(written, nodes=(*written.nodes, *extra)) if extra else written
    return replace(running, partitions=partitions)


class _Planner:
    def __init__(self, context: PlanContext, holds: Mapping[str, str]) -> None:
        self.context, self.holds, self.live = context, holds, context.live
        self.desired = desired = context.desired
        self.before = before = _with_live(context.running or SlurmConfig(), self.live)
        undeclared = {name: queue for name, queue in before.partitions.items() if name not in desired.partitions}
        keep = context.cluster.config.reconcile.keep
        self.spared = {name: queue for name, queue in undeclared.items() if name in keep}
        self.leaving_queues = {name: queue for name, queue in undeclared.items() if name not in keep}
        self.undeclared_nodes = [name for name in before.nodes if name not in desired.nodes]
        spared_nodes = {node for queue in self.spared.values() for node in queue.nodes}
        self.leaving_nodes = [name for name in self.undeclared_nodes if name not in spared_nodes]
        lost = context.observed.lost
        self.unseen = {name for name in lost if name in desired.nodes and name not in before.nodes}
        """New names that no host answers to."""
        self.slips = self.unseen - context.cluster.out_of_service.keys()
        """Those that may be slips for nodes that seem to leave, so those stay."""
        self.index = JobIndex(context.known_jobs)
        self.waits: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
        """Nodes, by the reason and the jobs that they wait for."""
        self.pending: list[Pending] = []
        self.cancels: dict[str, Job] = {}
        self.cancels_first: dict[str, Job] = {}
        self.stranding = Stranding(context, before)
        self.moves = {
            job.id: (job, queues)
            for job in context.known_jobs
            if (queues := new_queues(job, context.options, self.leaving_queues)) != job.queues
        }

    def result(self) -> Transition:
        waiting = {name for name in self.leaving_queues if self._queue_waits(name)}
        # A node that leaves with its queue serves it, undrained, until the queue is empty.
        serving = {node for name in waiting for node in self.leaving_queues[name].nodes}
        changing = disturbed(self.before, self.desired, self.context.facts.version)
        changing = list(dict.fromkeys((*changing, *job_memory.raising_nodes(self.context, self.before, self.desired))))
        parts = self._held_parts(changing)
        members, as_they_are = held_nodes(parts)
        # So does one that a pending job needs.
        needed = {*as_they_are, *(node for nodes in members.values() for node in nodes)}
        serving |= needed
        for queue, nodes in self._old_members().items():
            members[queue] = sorted({*members.get(queue, ()), *nodes})
        staying = {name for name in self.leaving_nodes if name in serving or self._node_waits(name, "leave")}
        changing = [name for name in changing if name not in as_they_are]
        unchanged = {name for name in changing if self._node_waits(name, "change") or name in self.index.by_node}
        deleted = Names.of(self.leaving_queues.keys() - waiting, set(self.leaving_nodes) - staying)
        self.pending += [Pending(fold(names), jobs, reason) for (reason, jobs), names in self.waits.items()]
        wanted_idle = {*changing, *(() if self.slips else staying - serving)} if self.live else set()
        return Transition(
            before=self.before,
            kept=self._intermediate(unchanged | as_they_are, members, Names(), parts),
            final=self._intermediate(unchanged | as_they_are, members, deleted, parts),
            leaving=Names.of(self.leaving_queues, self.leaving_nodes),
            deleted=deleted,
            changed_nodes=tuple(name for name in changing if name not in unchanged),
            draining=frozenset(name for name in wanted_idle if not self._is_named(name)),
            pending=tuple(self.pending),
            moves=tuple(move for job, move in self.moves.items() if job not in self.cancels | self.cancels_first),
            cancels=tuple(job for job in self.cancels.values() if job.id not in self.cancels_first),
            cancels_first=tuple(self.cancels_first.values()),
        )

    def _held_parts(self, changing: Collection[str]) -> list[Part]:
        """The parts of the change that wait for jobs or reservations. They join `pending`."""
        context = self.context
        jobs = [job for job in context.known_jobs if job.id not in self.moves]
        holds = [*settings.holds(context, self.before), *self.stranding.holds(jobs, changing, self._outcome)]
        parts = []
        waiting_anyway = {*self.leaving_nodes, *changing}
        for hold in holds:
            nodes = set(hold.part.nodes)
            if nodes and hold.jobs and all(nodes <= waiting_anyway.intersection(job.named) for job in hold.jobs):
                continue  # Such a node waits for each job that names it, and is drained while those are held.
            if hold.is_forced(context):
                self.cancels_first |= {job.id: job for job in hold.jobs}
            else:
                parts.append(hold.part)
                self.pending.append(hold.pending)
        return parts

    def _outcome(self, parts: Collection[Part]) -> SlurmConfig:
        """What a pending job is left with once every running one has ended, if these parts wait."""
        members, as_they_are = held_nodes(parts)
        queues = (*(queue.nodes for queue in self.leaving_queues.values()), *members.values())
        gone = set(self.leaving_nodes).difference(*queues)
        return self._intermediate(as_they_are, members, Names.of((), gone), parts)

    def _intermediate(
        self, unchanged: set[str], members: Mapping[str, Collection[str]], deleted: Names, parts: Collection[Part]
    ) -> SlurmConfig:
        closed = {
            name: replace(queue, options={**queue.options, "Default": "NO", "State": closed_state(queue.options)})
            for name, queue in self.leaving_queues.items()
            if name not in deleted.queues
        }
        spared = {
            name: replace(queue, options={**queue.options, "Default": "NO"}) for name, queue in self.spared.items()
        }
        old = [name for name in self.undeclared_nodes if name not in deleted.nodes]
        absent = self.unseen | self._successors(old)
        return intermediate_config(
            with_old_options(self.desired, parts, self.stranding.earlier),
            self.stranding.earlier,
            old_nodes=[*old, *unchanged],
            absent_nodes=absent,
            old_queues=dict(sorted({**spared, **closed}.items())),
            old_members=members,
        )

    def _successors(self, old: Collection[str]) -> set[str]:
        """New names for the hosts of these nodes. A host runs one slurmd, so the old name has to go first."""
        if not old:
            return set()
        machines = {*old, *(self.before.addresses.get(name, name) for name in old)}
        hostnames, addresses = self.context.observed.hostnames, self.desired.addresses
        new = (name for name in self.desired.nodes if name not in self.before.nodes)
        return {name for name in new if hostnames.get(name) in machines or addresses.get(name) in machines}

    def _in_the_way(self, jobs: Iterable[Job], queue: str | None = None) -> tuple[str, ...]:
        """Without those that this run moves out of `queue`, and those that --force ends, which join `cancels`."""
        left = []
        for job in jobs:
            placed = replace(job, queues=self.moves[job.id][1]) if job.id in self.moves else job
            if queue and queue not in placed.queues:
                continue
            if is_forced(placed, self.context.options):
                self.cancels[job.id] = job
            else:
                left.append(job.id)
        return tuple(left)

    def _queue_waits(self, name: str) -> bool:
        jobs = self._in_the_way(self.index.by_queue.get(name, ()), name)
        reserved = [item.name for item in self.live.reservations if item.queue == name] if self.live else []
        reasons = ["takes no new job, and is deleted once it is empty"] if jobs else []
        reasons += [f"the reservation {reservation} refers to it" for reservation in reserved]
        if not self.live:
            reasons.append(JOBS_UNKNOWN)
        if name in self.holds:
            reasons.append(self.holds[name])
        if reasons:
            self.pending.append(Pending(name, jobs, "; ".join(reasons)))
        return bool(reasons)

    def _node_waits(self, name: str, verb: Literal["leave", "change"]) -> bool:
        jobs = self._in_the_way(self.index.by_node.get(name, ()))
        if not self.live:
            reason = JOBS_UNKNOWN
        elif jobs:
            reason = f"will {verb} once no job runs on it or names it"
        elif verb == "change":
            return False
        elif self.slips:
            reason = f"stays while {fold(self.slips)} cannot be reached, in case that is a slip for it"
        elif reserved := [item.name for item in self.live.reservations if name in item.nodes]:
            reason = f"the reservation {reserved[0]} holds it"
        else:
            return False
        self.waits[reason, jobs].append(name)
        return True

    def _old_members(self) -> dict[str, list[str]]:
        """The nodes that stay for now in a queue that the file takes them out of."""
        members: dict[str, list[str]] = defaultdict(list)
        for queue, new in self.desired.partitions.items():
            old = self.before.partitions.get(queue)
            if old is None or old.nodes == new.nodes:
                continue
            for node in sorted(set(old.nodes).difference(new.nodes)):
                # Slurm lets a job run on where its queue no longer has the node, and other queues go on using that.
                jobs = self.index.by_node.get(node, ()) if node not in self.desired.nodes else ()
                if self.slips or not self.live or any(queue in job.queues for job in jobs):
                    members[queue].append(node)
        return members

    def _is_named(self, node: str) -> bool:
        """Whether a queued job would never start if the node were drained."""
        return any(job.state == "PENDING" and "JobHeld" not in job.reason for job in self.index.by_node.get(node, ()))
