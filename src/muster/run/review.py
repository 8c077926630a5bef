"""The end of a round: what it did, and whether to stop, roll back or go round again."""

from dataclasses import replace
from typing import Any

from muster.plan.model import Phase, Step
from muster.run import observing, outcome
from muster.run.calls import Console
from muster.run.session import Session
from muster.run.state import ClusterRun, Run


def review(session: Session, console: Console) -> dict[str, Any]:
    run = session.load()
    halts = dict(session.noted("halted"))
    failed = note_failures(session, run)
    for _, (name, notes) in session.noted("notes"):
        run.clusters[name].notes += notes
    instead = _done_instead(session)
    for name, own in run.clusters.items():
        if own.work and name not in halts:
            steps = (step for work in own.work for step in work.steps)
            own.done += [instead.get((name, step.action, step.target), step) for step in steps]
            if own.closing:
                own.plan = replace(own.plan, work=())
                own.locked = False
                own.finished = name not in failed
        elif own.work and halts[name]:
            _after_failure(own, halts[name])
    session.clear_round()
    if all(own.finished and not own.locked for own in run.clusters.values()):
        return {"outcome": end_run(session, run, console)}
    observing.offer(session, run)
    session.save(run)
    return {"outcome": None}


def _done_instead(session: Session) -> dict[tuple[str, str, str], Step]:
    """What local stages did in place of a planned step, by that step's cluster, action and target."""
    return {
        (name, entry["planned"], entry["target"]): Step(entry["action"], entry["target"], entry["reason"], removes=True)
        for _, (name, entries) in session.noted("instead")
        for entry in entries
    }


def _after_failure(own: ClusterRun, error: str) -> None:
    if own.rolling_back:
        own.errors.append(f"the previous configuration could not be restored: {error}")
        own.rolling_back, own.finished = False, True
    else:
        own.errors.append(error)
        own.rolling_back = bool(own.last_good) and own.work[0].phase in (Phase.SLURM, Phase.DELETE)
        own.finished = not own.rolling_back
    own.plan = replace(own.plan, work=())


def note_failures(session: Session, run: Run) -> set[str]:
    """A host that failed is left alone from then on, unless its failure has ended the round for all."""
    failed = set()
    for host, (name, cause) in session.noted("failed"):
        run.clusters[name].lost[host] = cause
        failed.add(name)
    return failed


def end_run(session: Session, run: Run, console: Console) -> dict[str, Any]:
    session.remove()
    return outcome.conclude(run, console)
