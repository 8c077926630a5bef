"""The work on Slurm itself: one switch that adds, changes and closes, then one that deletes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.drift import follows_changed_file
from muster.plan.jobs import cancel_work, is_forced, listed, move_work
from muster.plan.model import OnController, Operation, Phase, Plan, Step, Work, combine
from muster.plan.observed import Job
from muster.plan.state import Names, save_state
from muster.plan.transition import Transition
from muster.schedulers.managed.plan import kept_queues, standby
from muster.schedulers.managed.plan.changes import Change, changes, differences, in_words
from muster.schedulers.managed.plan.local_copies import removal_work
from muster.schedulers.managed.plan.node_drains import NodeDrains
from muster.schedulers.managed.plan.switch import Switch
from muster.schedulers.managed.render.declared import files_of
from muster.schedulers.managed.render.placement import SlurmFiles
from muster.slurm.costs import Cost
from muster.slurm.model import SlurmConfig

_LIGHT = frozenset({"add-queue", "change-queue", "drain-queue", "delete-queue", "change-topology"})
"""The changes that no slurmd can fail on."""


class _Need(NamedTuple):
    cost: Cost
    why: str


_NO_NEED = _Need(Cost.NONE, "")


def plan_slurm(context: PlanContext, transition: Transition) -> Plan:
    return _Planner(context, transition).plan()


class _Planner:
    def __init__(self, context: PlanContext, transition: Transition) -> None:
        self.context, self.transition, self.live = context, transition, context.live
        self.running = SlurmFiles(context.cluster, context.running_files)
        self.changes = [self._reworded(change) for change in self._changes(transition.before, transition.kept)]
        self.kept = transition.kept
        self.drains = NodeDrains(context, transition)
        # The settings whose change ends every job.
        self.job_ending_settings = [change.step.target for change in self.changes if change.cost is Cost.ENDS_JOBS]
        if self.job_ending_settings and not self.live:
            self._start_on_old_settings()
        elif context.rollback_to:
            # The transition has left out what would end a job, and the switch looks for new ones itself.
            self.job_ending_settings = []

    def _changes(self, before: SlurmConfig, after: SlurmConfig) -> list[Change]:
        return changes(before, after, self.context.facts.version)

    def _reworded(self, change: Change) -> Change:
        name = change.step.target
        if change.step.action != "change-queue" or name not in self.transition.leaving.queues:
            return change
        step = Step("drain-queue", name, "is not declared, so it takes no new job", removes=True)
        return Change(step, change.cost)

    def _start_on_old_settings(self) -> None:
        """Only a controller that answers can tell whether there are jobs to end."""
        before = self.transition.before
        self.kept = replace(self.kept, settings=before.settings, cgroup=before.cgroup)
        self.changes = [change for change in self.changes if change.step.action != "change-setting"]
        self.job_ending_settings = []

    def _files(self, config: SlurmConfig) -> SlurmFiles:
        return SlurmFiles(self.context.cluster, files_of(self.context, config))

    def plan(self) -> Plan:
        transition, first = self.transition, self._first_switch
        steps = (*(change.step for change in self.changes), *self.drains.steps(), *self._drift, *first.steps())
        deletes = transition.deleted != Names()
        if deletes and self._only_closes_empty_queues():
            steps, first = (), replace(first, new=self.running)
        forced = [job for job in self._endangered if is_forced(job, self.context.options)]
        work = [
            *cancel_work(forced, Phase.BEFORE_SLURM),
            *move_work(transition.moves),
            *cancel_work(transition.cancels, Phase.AFTER_SLURM),
            *standby.start_work(self.context, switched=first.backups if steps else ()),
        ]
        faults = []
        if steps:
            more = transition.pending or first.unhealthy or transition.draining or self.drains.returning
            # A slurmd's unit names its node until the old NodeHostname has gone.
            final = bool(self.live and not more and transition.before.hostnames == self.kept.hostnames)
            work.append(Work(Phase.SLURM, steps, tuple(first.stages()), ("slurm",), final))
        else:
            faults = self.drains.faults({name: why for name, why in first.unhealthy.items() if name in self.kept.nodes})
        if deletes:
            work.append(self._deletion(first.new))
        work += removal_work(self.context, first.new)
        own = Plan(tuple(work), transition.pending, tuple(self._refusals()), faults=tuple(faults))
        return combine([own, self.drains.plan(switches=bool(steps or deletes))])

    @property
    def _endangered(self) -> Sequence[Job]:
        return self.context.known_jobs if self.job_ending_settings else ()

    def _refusals(self) -> Iterator[str]:
        options = self.context.options
        if spared := [job.id for job in self._endangered if not is_forced(job, options)]:
            yield (
                f"changing {', '.join(self.job_ending_settings)} would end {listed(spared)}. "
                "Apply it when the cluster is idle, or pass --force for each queue whose jobs may be ended"
            )
        if options.limit is not None and self._files(self.transition.final).texts != self.running.texts:
            yield "all hosts must share Slurm's files, and this changes them; run it without --limit"

    def _only_closes_empty_queues(self) -> bool:
        """Then the deletion closes them itself, which saves a reconfigure."""
        transition = self.transition
        steps = (change.step for change in self.changes)
        closes = all(step.action == "drain-queue" and step.target in transition.deleted.queues for step in steps)
        busy = transition.moves or transition.cancels or self._drift or self.drains.steps()
        if not closes or busy or self._least_need.cost:
            return False
        return not replace(self._first_switch, new=self.running, cost=Cost.NONE).steps()

    @cached_property
    def _drift(self) -> tuple[Step, ...]:
        """Partitions that were changed with scontrol."""
        state = self.context.state
        is_settled = self.running.texts == state.applied and not state.attempt
        if not self.live or not is_settled or kept_queues.keeps_live_partitions(self.kept):
            return ()
        steps = []
        for name, verified in state.partitions.items():
            if name not in self.live.partitions and name not in self.transition.leaving.queues:
                steps.append(Step("add-queue", name, "was deleted with scontrol"))
            elif found := differences(self.live.partitions.get(name, verified), verified):
                steps.append(Step("change-queue", name, f"was changed with scontrol: {in_words(found)}"))
        return tuple(steps)

    @cached_property
    def _least_need(self) -> _Need:
        """What is needed even if the files stay as they are."""
        context, attempt = self.context, self.context.state.attempt
        needs = [_NO_NEED]
        if not self.live:
            why = "is not running" if context.running else "the cluster is new"
            needs.append(_Need(Cost.RESTART_CONTROLLER, why))
        if attempt:
            needs.append(_Need(min(attempt.cost, Cost.RESTART_ALL), "an earlier switch was not completed"))
        if self._drift:
            needs.append(_Need(Cost.RECONFIGURE, "queues differ from the files"))
        for hosts in context.host_classes:
            if context.cluster.controller == hosts.host.name:
                pending = hosts.view.pending_restarts.get("slurmctld")
                if pending == "restart" or follows_changed_file(hosts, "slurmctld"):
                    needs.append(_Need(Cost.RESTART_CONTROLLER, "its files have changed"))
                if pending or follows_changed_file(hosts, "slurmctld", "reloads"):
                    needs.append(_Need(Cost.RECONFIGURE, "its files have changed"))
        return max(needs, key=lambda need: need.cost)

    def _switch(self, old: SlurmFiles, config: SlurmConfig, found: Sequence[Change], least: _Need) -> Switch:
        new = self._files(config)
        needs = [least, *(_Need(change.cost, f"for {change.step.action} {change.step.target}") for change in found)]
        if new.texts != old.texts:
            needs.append(_Need(Cost.RECONFIGURE, "its files change"))
        cost, why = max(needs, key=lambda need: need.cost) if self.context.running else least
        nodes_affected = any(change.step.action not in _LIGHT for change in found)
        return Switch(self.context, old, new, config, cost, why, nodes_affected=nodes_affected)

    def _record(self, config: SlurmConfig) -> Operation:
        """Muster manages what is declared or adopted until it is gone."""
        transition, context = self.transition, self.context
        managed, leaving, desired = context.state.managed, transition.leaving, context.desired
        if context.rollback_to:
            return save_state()
        queues = {*desired.partitions, *leaving.queues, *managed.queues}.intersection(config.partitions)
        nodes = {*desired.nodes, *leaving.nodes, *managed.nodes}.intersection(config.nodes)
        left = Names.of(leaving.queues & queues, leaving.nodes & nodes)
        return save_state(charge=Names.of(queues, nodes).to_dict(), leaving=left.to_dict())

    @cached_property
    def _first_switch(self) -> Switch:
        transition = self.transition
        switch = self._switch(self.running, self.kept, self.changes, self._least_need)
        switch = replace(switch, going=transition.deleted.nodes)
        guard = []
        if transition.changed_nodes or self.job_ending_settings:
            guard.append(
                operations.expect_no_jobs(nodes=transition.changed_nodes, at_all=bool(self.job_ending_settings))
            )
        added = self.kept.nodes.keys() - transition.before.nodes.keys() - self.context.cluster.cloud_nodes.keys()
        registering = [*transition.changed_nodes, *added]
        prepare = [self._record(self.kept), *self.drains.before_switch(registering)]
        resume = [*self.drains.to_resume, *registering, *switch.unhealthy.keys() - transition.draining]
        return replace(switch, prepare=prepare, guard=guard, follow_up=self._kept_queue_updates(), resume=resume)

    def _kept_queue_updates(self) -> list[Operation]:
        if not kept_queues.keeps_live_partitions(self.kept):
            return []
        state = self.context.state
        # A killed run may have got further with the files than with the live queues.
        verified = [self.context.read(state.applied)] if state.attempt and state.applied else []
        return list(kept_queues.updates([self.transition.before, *verified], self.kept))

    def _deletion(self, old: SlurmFiles) -> Work:
        transition, deleted = self.transition, self.transition.deleted
        found = self._changes(self.kept, transition.final)
        guard = operations.expect_no_jobs(deleted.queues, deleted.nodes)
        queues = sorted(deleted.queues)
        # Deleting through scontrol first saves a job that runs elsewhere and was also submitted to this queue.
        prepare = [
            self._record(self.kept),
            *(_on_queue("update", name, "State=DRAIN") for name in queues),
            guard,
            *(_on_queue("delete", name) for name in queues),
            *kept_queues.updates([self.kept], transition.final),
        ]
        switch = self._switch(old, transition.final, found, _NO_NEED)
        switch = replace(switch, prepare=prepare, guard=[guard] if deleted.nodes else [], hosts_current=True)
        stages = (*switch.stages(), OnController((self._record(transition.final),)))
        return Work(Phase.DELETE, (*(change.step for change in found), *switch.steps()), stages, ("slurm",))


def _on_queue(verb: str, name: str, *settings: str) -> Operation:
    argv = ("scontrol", verb, f"PartitionName={name}", *settings)
    return operations.run(*argv, doing=f"{verb} the queue {name}", harmless="Invalid partition", outdated="in use|busy")
