"""The start of a round: plan, and hand out the stages of the first phase that has work."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from muster.plan.context import PlanContext
from muster.plan.model import Phase, Stage
from muster.plan.observed import Observed
from muster.run import calls, lock, outcome, stages
from muster.run.calls import Console
from muster.run.planning import plan_cluster
from muster.run.review import end_run, note_failures
from muster.run.session import Session
from muster.run.state import ClusterRun, Run
from muster.run.wording import headline

_TRIES = 3


def plan_round(session: Session, console: Console) -> dict[str, Any]:
    """`stages` for the playbook to loop over, and `outcome` once there are none."""
    run = session.load()
    note_failures(session, run)
    replies = dict(session.noted("observed"))
    session.clear_round()
    contexts = {}
    for name, own in run.clusters.items():
        if not own.finished:
            own.plan, contexts[name] = plan_cluster(run, own, replies, console)
            _check_lock(run, own, contexts[name])
    run.rounds += 1
    if run.rounds == 1 and not run.request.plan_only:
        outcome.announce(run, console)
        _ask(run)
    run.stages, shown = [], []
    for name, own in run.clusters.items():
        context = contexts.get(name)
        for stage in stages.merged(_stages(run, own, context)):
            shown.append(stages.publish(session, run, len(run.stages), own, stage, _lock_id(context)))
            run.stages.append((name, stage))
        if own.work:
            calls.progress(run.request, console, f"{name}: {headline(outcome.wire(name, own.work))}")
    session.save(run)
    return {"number": run.rounds, "stages": shown, "outcome": None if shown else end_run(session, run, console)}


def _lock_id(context: PlanContext | None) -> str | None:
    """Of the holder that was seen. Where there is work, that is this run or a dead one."""
    view = context.observed.controller if context else None
    return view.lock["id"] if view and view.lock else None


def _check_lock(run: Run, own: ClusterRun, context: PlanContext | None) -> None:
    observed = context.observed if context else Observed()
    held = own.cluster.scheduler.lock_holder(observed)
    if not held or held["id"] == run.holder["id"]:
        return
    looks_only = run.request.plan_only or own.plan.report is not None
    if lock.is_dead(held):
        # Cleared even if there is no work, as a colleague's machine cannot tell that its holder is dead.
        own.locked = observed.controller is not None and not looks_only
    else:
        message = (lock.held_by(held),)
        own.plan = replace(own.plan, notes=message) if looks_only else replace(own.plan, errors=message, work=())
        own.locked = False


def _ask(run: Run) -> None:
    """The command line has the terminal, so it puts the question."""
    able = (own.plan for own in run.clusters.values() if not own.plan.refusals and not own.plan.errors)
    if run.request.confirm and run.request.events and any(step.removes for plan in able for step in plan.steps):
        answer = run.request.events.with_name("answer")
        calls.emit(run.request, "question")
        while not answer.exists():
            time.sleep(0.05)
        if answer.read_text() != "yes":
            for own in run.clusters.values():
                own.plan = replace(own.plan, refusals=("you said no, and nothing was changed",))


def _stages(run: Run, own: ClusterRun, context: PlanContext | None) -> Iterator[Stage]:
    plan, scheduler = own.plan, own.cluster.scheduler
    ready = [work for work in plan.work if work.stages]
    stopped = own.finished or run.request.plan_only or plan.errors or plan.refusals
    own.work = () if stopped else tuple(work for work in ready if work.phase is ready[0].phase)
    if _awaits_main(run, own):
        own.work = ()
        return
    if own.work and not _may_try(own):
        own.work = ()
    if not own.work or context is None:
        own.finished = True
        if own.locked:
            yield scheduler.release_lock(own.cluster, run.holder)
        own.locked = False
        return
    own.closing = len(plan.work) == 1 and own.work[0].final
    if own.work[0].phase in (Phase.SLURM, Phase.DELETE) and not own.rolling_back:
        own.last_good = context.state.applied or ({} if context.state.attempt else context.running_files)
    if locking := scheduler.take_lock(context, run.holder):
        own.locked = True
        yield locking
    yield from (stage for work in own.work for stage in work.stages)
    if own.closing and own.locked and not own.work[0].ends_controller:
        yield scheduler.release_lock(own.cluster, run.holder)


def _awaits_main(run: Run, own: ClusterRun) -> bool:
    """The main cluster may be about to make a secret, or to start a service, that this one needs."""
    main = run.main_of(own)
    early = main and main.work and main.work[0].phase <= Phase.BEFORE_SLURM
    return bool(early and not own.finished and not (own.work and own.work[0].phase is Phase.FOUNDATION))


def _may_try(own: ClusterRun) -> bool:
    if own.work[0].phase is Phase.WAIT:
        return True
    signature = repr([step for work in own.work for step in work.steps])
    own.tries[signature] += 1
    if own.tries[signature] > _TRIES:
        steps = headline(outcome.wire(own.cluster.name, own.work))
        own.errors.append(f"this is still to do after {_TRIES} tries, so something undoes it: {steps}")
    return own.tries[signature] <= _TRIES
