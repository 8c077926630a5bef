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
    for name, cluster_run in run.clusters.items():
        if cluster_run.work and name not in halts:
            steps = (step for work in cluster_run.work for step in work.steps)
            cluster_run.done += [instead.get((name, step.action, step.target), step) for step in steps]
            if cluster_run.closing:
                cluster_run.plan = replace(cluster_run.plan, work=())
                cluster_run.locked = False
                cluster_run.finished = name not in failed
        elif cluster_run.work and halts[name]:
            _after_failure(cluster_run, halts[name])
    session.clear_round()
    if all(cluster_run.finished and not cluster_run.locked for cluster_run in run.clusters.values()):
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


def _after_failure(cluster_run: ClusterRun, error: str) -> None:
    if cluster_run.rolling_back:
        cluster_run.errors.append(f"the previous configuration could not be restored: {error}")
        cluster_run.rolling_back, cluster_run.finished = False, True
    else:
        cluster_run.errors.append(error)
        cluster_run.rolling_back = bool(cluster_run.last_good) and cluster_run.work[0].phase in (
            Phase.SLURM,
            Phase.DELETE,
        )
        cluster_run.finished = not cluster_run.rolling_back
    cluster_run.plan = replace(cluster_run.plan, work=())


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
