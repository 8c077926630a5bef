"""Wraps the other planners' work in test jobs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from muster.plan.context import PlanContext
from muster.plan.model import (
    ALWAYS,
    TEST_JOB,
    OnController,
    Operation,
    Phase,
    Plan,
    ProofNote,
    RestorePoint,
    Stage,
    Step,
    Work,
    combine,
)
from muster.plan.observed import hosts_in
from muster.plan.transition import Transition
from muster.schedulers.managed.proof import programs, record, rollback, testing, trial, waves
from muster.schedulers.managed.proof.targets import Candidates, Target
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig

_QUEUES_ALONE = frozenset(
    {
        *("add-queue", "change-queue", "drain-queue", "delete-queue", "drain-node", "resume-node"),
        *("write-file", "remove-file", "make-directory", "track", "reconfigure"),
    }
)
"""A switch with any other step needs test jobs. A file of Slurm's changes only along with a step that says why."""
_LATE_TEST, _LATE_TESTS = "late", 2
"""A change that its own round could not prove gets this many more tries in a run."""


class Prover:
    def __init__(self, context: PlanContext, transition: Transition, works: Sequence[Work]) -> None:
        self.context, self.transition, self.works = context, transition, works
        self.record, self.is_on = record.read(context), testing.is_on(context)
        self.suspects = record.drained_by_change(context)
        self.canaries: list[str] = []
        self.targets: list[Target] = []
        self.has_change = False

    def around(self, plan: Plan) -> Plan:
        works = [
            work
            for phase, own in groupby(self.works, lambda work: work.phase)
            for work in self._phase(phase, list(own))
        ]
        if self.record and not self.has_change:
            works += self._late_test()
        tested = [work.phase for work in works if any(step.action == TEST_JOB for step in work.steps)]
        early = (work for work in self.works if tested and work.phase <= max(tested))
        lasting = tuple(rollback.lasting_steps(self.context, early)) if tested and self.is_on and self._points else ()
        return combine([replace(plan, work=tuple(works), proof=replace(self._note(), lasting=lasting))])

    @cached_property
    def _points(self) -> tuple[RestorePoint, ...]:
        return record.restore_points(self.context)

    def _note(self) -> ProofNote:
        is_due = bool(self.record or self.has_change)
        if not self.is_on:
            return ProofNote(untested="Not proved: test jobs are turned off.")
        if not is_due:
            return ProofNote(
                untested="No test job was needed: the change was to queues, or to nothing that jobs run on."
            )
        first = f"try the change on {fold(self.canaries)} first, and " if self.canaries else ""
        forecast = f"Apply will {first}run test jobs." if testing.with_room(self.targets) else ""
        why = "every node is full" if self.targets else "no node is in service"
        if not self.targets and self.context.cluster.cloud_nodes:
            why = "one would start a VM, which only --test-cloud allows"
        return ProofNote(
            forecast, f"Not proved: no test job can run, as {why}. A later apply tries again.", is_due=True
        )

    def _phase(self, phase: Phase, works: list[Work]) -> Iterator[Work]:
        if phase in (Phase.SLURM, Phase.DELETE):
            yield from (self._switch(work) if "slurm" in work.tags and _is_switch(work) else work for work in works)
            return
        works = [rollback.with_snapshots(self.context, work) for work in works]
        roles = [work for work in works if work.role]
        if any(waves.job_steps(self.context, work) for work in roles):
            yield from (
                self._on_hosts(roles) if work is roles[0] else work
                for work in works
                if work is roles[0] or not work.role
            )
        else:
            yield from map(self._upgrade, works)

    def _upgrade(self, work: Work) -> Work:
        """A node is tested once it is back in service."""
        if not (work.stages and any(step.action == "upgrade" for step in work.steps)):
            return work
        return replace(
            work, stages=(OnController((record.save(record.with_change(self.context, None).closed),)), *work.stages)
        )

    @cached_property
    def _coming_switch(self) -> Work | None:
        switches = (work for work in self.works if work.phase is Phase.SLURM and self._needs_test(work))
        return next((work for work in switches if any(step.action == "write-file" for step in work.steps)), None)

    @cached_property
    def _trial(self) -> trial.Trial:
        return trial.Trial(self.context, self.context.running or SlurmConfig(), self.transition.kept)

    @property
    def _can_try_first(self) -> bool:
        """A canary shows nothing where jobs fail as it is, and would keep the mend from going out."""
        is_broken = self.record and (self.record.has_failed or not self.record.points)
        return bool(
            self.is_on and self.context.live and self._points and not is_broken and not self.context.state.attempt
        )

    def _on_hosts(self, works: Sequence[Work]) -> Work:
        context, phase = self.context, works[0].phase
        before_switch = phase < Phase.SLURM and self._coming_switch is not None
        config = self.transition.before if phase < Phase.SLURM else self.transition.final
        rollout = waves.Waves(context, works, config, self._trial if before_switch else None)
        nodes_alone = rollout.changes.keys() <= config.nodes.keys()
        change = record.with_change(context, rollout.changes if nodes_alone else None)
        steps = [step for work in works for step in work.steps]
        self.has_change = True
        stages: Sequence[Stage]
        if self._can_try_first and rollout.canaries and not (before_switch and self._trial.hosts_depend_on_switch):
            verdict = record.save_verdict(change.closed if self.record else None, change.closed)
            begun = record.save(replace(change, on_trial=fold(rollout.tested)))
            stages = [OnController((begun,)), *rollout.stages(), OnController((verdict,))]
            steps += (
                [Step("restart", "slurmd", "its files have changed", tuple(sorted(rollout.restarts)))]
                if rollout.restarts
                else []
            )
            steps.append(testing.step(self._on_canaries(rollout.canaries), trial.NAME if rollout.on_trial else ""))
            self.canaries += [name for name in testing.with_room(rollout.canaries) if rollout.later]
        else:
            stages = [OnController((record.save(change),)), *(stage for work in works for stage in work.stages)]
        return Work(phase, tuple(steps), tuple(stages), ALWAYS, restore_points=self._points)

    def _on_canaries(self, targets: Sequence[Target]) -> str:
        self.targets += targets
        return f"test jobs on {fold(target.node for target in targets)}" if targets else ""

    def _needs_test(self, work: Work) -> bool:
        """A backup controller restarts for every change of a queue."""
        backups = set(self.context.cluster.config.controller[1:])
        own = (step for step in work.steps if not (step.hosts and backups.issuperset(step.hosts)))
        return _is_switch(work) and any(step.action not in _QUEUES_ALONE for step in own)

    def _switch(self, work: Work) -> Work:
        context, transition = self.context, self.transition
        if not self._needs_test(work):
            stages = (*work.stages, OnController((*self._queue_check(work), testing.show_new_errors(context))))
            is_last = work.final and not self.record
            return replace(work, stages=stages, final=is_last, restore_points=record.as_it_is(context))
        self.has_change = True
        before, config = (
            (transition.before, transition.kept) if work.phase is Phase.SLURM else (transition.kept, transition.final)
        )
        resumed = [name for step in work.steps if step.action == "resume-node" for name in hosts_in(step.target)]
        candidates = Candidates(
            context, config, [*resumed, *transition.changed_nodes], transition.draining - {*transition.changed_nodes}
        )
        added = config.nodes.keys() - before.nodes.keys()
        targets = (
            [*candidates.one_of_each_kind(also_by=added.__contains__), *candidates.in_clouds()] if self.is_on else []
        )
        canaries = self._trial_targets(work)
        change = record.with_change(context, None)
        on_trial = replace(change, on_trial=fold({*testing.with_room(targets), *testing.with_room(canaries)}))
        changes_settings = context.live and any(step.action == "change-setting" for step in work.steps)
        reserved = {*testing.with_room(targets), *(candidates.kinds if changes_settings and targets else ())}
        unproved = change.closed if self.is_on else None
        stages = (
            OnController((record.save(on_trial),)),
            *programs.check(context, before, config),
            *self._try_on(canaries),
            OnController(
                tuple(testing.reserve(context, before, reserved & before.nodes.keys() if changes_settings else ()))
            ),
            *work.stages,
            OnController(tuple(testing.reserve(context, config, reserved))),
            *testing.full_test(context, config, targets),
            OnController(
                (
                    testing.RELEASE,
                    *self._queue_check(work),
                    record.save_verdict(unproved if self.suspects else None, unproved),
                )
            ),
        )
        self.canaries += testing.with_room(canaries)
        steps = (*work.steps, testing.step(self._on_canaries(targets)))
        return replace(
            work, steps=steps, stages=stages, final=work.final and not self.suspects, restore_points=self._points
        )

    def _queue_check(self, work: Work) -> Iterator[Operation]:
        """It takes no longer than a question to the controller."""
        config = self.transition.kept
        changed = [step.target for step in work.steps if step.action in ("add-queue", "change-queue")]
        if changed and self.is_on:
            in_service = Candidates(self.context, config, without=self.transition.draining).kinds.keys()
            queues = [
                name
                for name in changed
                if name in config.partitions and in_service & set(config.partitions[name].nodes)
            ]
            yield from testing.check_queues(queues)

    def _trial_targets(self, work: Work) -> list[Target]:
        if work.phase is not Phase.SLURM or not self._can_try_first:
            return []
        candidates = Candidates(self.context, self.transition.before)
        able = self._trial.able(candidates.kinds)
        return [target for target in candidates.one_of_each_kind(able) if target.has_room]

    def _try_on(self, canaries: Sequence[Target]) -> Iterator[Stage]:
        if canaries:
            config, nodes = self.transition.before, testing.with_room(canaries)
            yield OnController(tuple(testing.reserve(self.context, config, nodes)))
            yield from self._trial.stages(nodes)
            yield from testing.full_test(self.context, config, canaries)

    def _late_test(self) -> Iterator[Work]:
        """For a change that an earlier round or run left unproved."""
        assert self.record
        context = self.context
        if not self.is_on:
            yield Work(Phase.PROVE, (testing.step(""),), (OnController((record.save(None),)),), ALWAYS)
            return
        among = [*hosts_in(self.record.nodes), *self.suspects] if self.record.nodes else None
        tried = context.tested.difference(self.suspects)
        targets = self._free_targets(among, tried) or self._free_targets(among, ())
        self.targets += targets
        tries = sum(step.target == _LATE_TEST for step in context.done)
        if context.live and tries < _LATE_TESTS and set(testing.with_room(targets)) - tried:
            points = () if self.record.has_failed else self.record.points
            yield replace(self._test(targets, _LATE_TEST, self.record, None, self.record.closed), restore_points=points)

    def _free_targets(self, among: Sequence[str] | None, without: Collection[str]) -> list[Target]:
        candidates = Candidates(self.context, self.transition.final, self.suspects, without)
        return [*(candidates.one_of_each_kind(among) or candidates.one_of_each_kind()), *candidates.in_clouds()]

    def after_rollback(self) -> Iterator[Work]:
        """Resume what the change drained, and see whether jobs run again."""
        context, known = self.context, self.record
        if not (known and context.live) or any(step.target == context.rollback_name for step in context.done):
            return
        names = [point.name for point in known.points]
        older = (
            known.points[names.index(context.rollback_name) + 1 :] if context.rollback_name in names else known.points
        )
        targets = self._free_targets([*hosts_in(known.on_trial), *self.suspects], ()) if self.is_on else []
        # Should the jobs fail, this is what the next run finds.
        meanwhile = known if older else replace(known, has_failed=True)
        left = replace(known, points=older).closed if older else None
        yield self._test(targets, context.rollback_name, meanwhile, None, left)

    def _test(
        self,
        targets: Sequence[Target],
        name: str,
        meanwhile: record.Unproved,
        proved: record.Unproved | None,
        otherwise: record.Unproved | None,
    ) -> Work:
        context, config, suspects = self.context, self.transition.final, fold(self.suspects)
        free = testing.with_room(targets)
        resume = (
            [Step("resume-node", suspects, "a job drained it under a change that was not proved")] if suspects else []
        )
        begin = (
            record.save(replace(meanwhile, on_trial=fold(free))),
            *testing.reserve(context, config, {*free, *self.suspects}),
            *([{"op": "resume_nodes", "nodes": suspects}] if suspects else []),
        )
        end = OnController((testing.RELEASE, record.save_verdict(proved, otherwise)))
        stages = (OnController(begin), *testing.full_test(context, config, targets), end)
        return Work(Phase.PROVE, (*resume, testing.step(self._on_canaries(targets), name)), stages, ALWAYS)


def _is_switch(work: Work) -> bool:
    """As opposed to a cloud's or a subject's work in the same phase."""
    return work.tags == ("slurm",) and bool(work.stages)
