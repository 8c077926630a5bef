"""Prove each change that can touch jobs with real ones, on a few nodes first, and take back one that fails.

The other planners say what changes. This wraps their work.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from muster.plan.context import PlanContext
from muster.plan.model import OnController, OnHosts, Phase, Plan, ProofNote, Work, combine
from muster.plan.transition import Transition
from muster.schedulers.managed import record
from muster.schedulers.managed.proof import behind, retests, rollback, switches, testing, waves
from muster.schedulers.managed.proof.standing import Standing, Wrapped
from muster.schedulers.managed.proof.targets import Target
from muster.slurm.hostlist import fold


def with_proof(context: PlanContext, transition: Transition, plan: Plan) -> Plan:
    standing, works = Standing(context, transition), [work for work in plan.work if context.selects(work.tags)]
    last_switch = max((work.phase for work in works if _changes_files(context, work)), default=Phase.FOUNDATION)
    wrapped = [
        item
        for phase, own in groupby(works, lambda work: work.phase)
        for item in _wrap(standing, list(own), switch_follows=phase < last_switch)
    ]
    targets = [target for item in wrapped for target in item.targets]
    changes = [item.work.phase for item in wrapped if item.is_change]
    if standing.unproved and all(phase > Phase.PROVE for phase in changes):
        late, targets = retests.late_test(standing, standing.unproved)
        wrapped += late
    note = _note(standing, wrapped, targets)
    if changes and standing.runs_tests and standing.points:
        early = (work for work in works if work.phase <= max(changes))
        note = replace(note, lasting=tuple(rollback.lasting_steps(context, early)))
    skipped = (work for work in plan.work if not context.selects(work.tags))
    return combine([replace(plan, work=(*_keeping_old_files(context, wrapped), *skipped), proof=note)])


def _keeping_old_files(context: PlanContext, wrapped: Sequence[Wrapped]) -> Iterator[Work]:
    keeping = behind.keeping_files(context) if wrapped else None
    for work in (item.work for item in wrapped):
        changes_hosts = work.phase <= Phase.SLURM and any(isinstance(stage, OnHosts) for stage in work.stages)
        yield replace(work, stages=(keeping, *work.stages)) if keeping and keeping.tasks and changes_hosts else work


def with_rollback(context: PlanContext, transition: Transition, switch: Plan) -> Plan:
    """The whole plan of a run that is going back to a restore point."""
    tests = retests.after_rollback(Standing(context, transition))
    return combine([switch, Plan((*rollback.host_work(context), *behind.restoring_files(context), *tests))])


def _is_switch(work: Work) -> bool:
    """As opposed to a cloud's or a subject's work in the same phase."""
    return work.phase in (Phase.SLURM, Phase.DELETE) and work.tags == ("slurm",) and bool(work.stages)


def _changes_files(context: PlanContext, work: Work) -> bool:
    writes = work.phase is Phase.SLURM and any(step.action == "write-file" for step in work.steps)
    return writes and _is_switch(work) and switches.needs_test(context, work)


def _wrap(standing: Standing, of_phase: Sequence[Work], switch_follows: bool) -> Iterator[Wrapped]:
    context = standing.context
    works = [rollback.with_snapshots(context, rollback.needing_service_hosts(context, work)) for work in of_phase]
    roles = [work for work in works if work.role]
    in_waves = any(waves.job_steps(context, work) for work in roles)
    for work in works:
        if work.role and in_waves:
            if work is roles[0]:
                yield waves.wrap(standing, roles, switch_follows)
        elif _is_switch(work):
            yield switches.wrap(standing, work)
        elif work.stages and any(step.action == "upgrade" for step in work.steps):
            # Tested later, once its nodes are back in service.
            noting = OnController((record.save(record.with_change(context, None).closed),))
            yield Wrapped(replace(work, stages=(noting, *work.stages)))
        elif rollback.restarts_service(context, work):
            yield Wrapped(replace(work, restore_points=standing.points))
        else:
            yield Wrapped(work)


def _note(standing: Standing, wrapped: Sequence[Wrapped], targets: Sequence[Target]) -> ProofNote:
    unproved, changes = standing.unproved, [item for item in wrapped if item.is_change]
    if not standing.runs_tests:
        return ProofNote(untested="Not proved: test jobs are turned off.")
    if not (unproved or changes):
        return ProofNote(untested="No test job was needed: the change was to queues, or to nothing that jobs run on.")
    if unproved and unproved.passed_elsewhere and not changes and not testing.with_room(targets) and targets:
        untested = f"Not proved on {unproved.nodes}, where no node has room. A later apply tries again."
        return ProofNote(untested=untested, is_due=True, full=unproved.nodes)
    canaries = fold({name for item in wrapped for name in item.canaries})
    full = fold({name for item in changes for name in item.full})
    forecast = f"Apply will {canaries and f'try the change on {canaries} first, and '}run test jobs."
    forecast += full and f" None can run on {full}, where no node has room."
    why = "every node is full" if targets else "no node is in service"
    if not targets and standing.context.cluster.cloud_nodes:
        why = "it would need a cloud VM, which only --test-cloud allows"
    untested = f"Not proved: no test job can run, as {why}. A later apply tries again."
    return ProofNote(forecast if testing.with_room(targets) else "", untested, is_due=True, full=full)
