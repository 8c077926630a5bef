"""The controller's record of a change that no job has proved yet, and the ways back from it."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from hashlib import sha256

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.drains import Drains
from muster.plan.model import Operation, RestorePoint
from muster.plan.observed import LiveNode, hosts_in
from muster.render import layout
from muster.slurm.hostlist import fold
from muster.slurm.output import OUT_OF_SERVICE

_KEY = "unproved"
_FAILED_JOB = ("Prolog error", "Epilog error", "Job env setup error", "batch job complete failure")
"""Why slurmctld drains a node after a job, as opposed to what it finds when the node registers."""


@dataclass(frozen=True)
class Unproved:
    points: tuple[RestorePoint, ...] = ()
    """Before the latest change; and, if that was not proved either, the last site that was."""
    nodes: str = ""
    """Those that changed. Empty for all."""
    drained: str = ""
    """The nodes that were out of service before."""
    on_trial: str = ""
    """Those that the latest test jobs were meant for."""
    is_open: bool = True
    """The run that made the change has not come to its verdict."""
    has_failed: bool = False
    """Jobs fail without the change too."""
    failed_before: str | None = None
    """Those of `drained` that a job had drained. Slurm writes that over no other drain. None in an older record."""
    passed_elsewhere: bool = False
    """`nodes` were full, and test jobs passed on the other kinds."""
    full_before: str = ""
    """The nodes on which the site from before is not proved either, as they were full."""

    @property
    def closed(self) -> "Unproved":
        return replace(self, is_open=False, on_trial="")

    def left_for(self, full: Collection[str]) -> "Unproved | None":
        """What remains once test jobs have passed on all kinds of node but these.

        A kind may be full for weeks, so a failure there takes back the latest change and no more.
        """
        if full and (self.points or self.passed_elsewhere) and not self.has_failed:
            return replace(self.closed, points=self.points[:1], nodes=fold(full), passed_elsewhere=True)
        return None

    @property
    def after_rollback(self) -> "Unproved | None":
        """What remains once jobs run again on the site from before."""
        return replace(self, points=(), passed_elsewhere=True, full_before="").left_for(hosts_in(self.full_before))


def read(context: PlanContext) -> Unproved | None:
    stored = context.state.subject_state.get(_KEY)
    return stored and Unproved(**{**stored, "points": tuple(RestorePoint(**point) for point in stored["points"])})


def save(record: Unproved | None) -> Operation:
    return operations.remember(_KEY, record and asdict(record))


def save_verdict(proved: Unproved | None, untested: Unproved | None, failed: Unproved | None = None) -> Operation:
    """Keeps the one that fits the round's test jobs."""
    records = {"proved": proved, "untested": untested, "failed": failed}
    return {"op": "record_proof", "key": _KEY, **{name: record and asdict(record) for name, record in records.items()}}


def as_it_is(context: PlanContext) -> tuple[RestorePoint, ...]:
    """Nothing on bare hosts. A run has a new one after each switch, as hosts and files must go back together."""
    files = context.state.applied or ({} if context.state.attempt else context.running_files)
    digest = sha256(repr(sorted(files.items())).encode()).hexdigest()[:8]
    return (RestorePoint(f"{context.options.run_id}-{digest}", files),) if files else ()


def restore_points(context: PlanContext) -> tuple[RestorePoint, ...]:
    """A run that follows a killed one goes back to before both."""
    record, now = read(context), as_it_is(context)
    if record and record.is_open and record.points and not record.has_failed:
        return record.points
    older = record.points[-1:] if record and not (record.has_failed or record.passed_elsewhere) else ()
    return (*now, *(point for point in older if point not in now))


def with_change(context: PlanContext, nodes: Collection[str] | None) -> Unproved:
    """The record once a change to these nodes, or to all, has begun."""
    record = read(context)
    changed = fold(nodes or ())
    if record:
        changed = fold({*nodes, *hosts_in(record.nodes)}) if nodes and record.nodes else ""
    if record and not record.passed_elsewhere:
        return replace(record, points=restore_points(context), nodes=changed, is_open=True, on_trial="")
    suspects = set(drained_by_change(context))
    live = [item for item in context.live.nodes.items() if item[0] not in suspects] if context.live else []
    drained = fold(name for name, node in live if node.states & OUT_OF_SERVICE)
    failed = fold(name for name, node in live if node.reason.startswith(_FAILED_JOB))
    points = restore_points(context)
    full = (record.full_before if record.points == points else record.nodes) if record else ""
    return Unproved(points, changed, drained, failed_before=failed, full_before=full)


def drained_by_change(context: PlanContext) -> list[str]:
    """Drained since the change began: by Slurm after a job, or by anyone while a test job ran there."""
    record, slurm_user = read(context), layout.slurm_user(context.cluster)
    if not (record and context.live):
        return []
    # Any other node that was out of service has been back since, if a job has drained it.
    earlier = record.drained if record.failed_before is None else record.failed_before
    spared = {*hosts_in(earlier), *Drains(context).own}
    if record.passed_elsewhere:
        spared |= context.live.nodes.keys() - hosts_in(record.nodes)
    on_trial = hosts_in(record.on_trial) if context.rollback_to else ()

    def is_its_doing(name: str, node: LiveNode) -> bool:
        if node.set_by == slurm_user and node.reason.startswith(_FAILED_JOB):
            return True
        # The words are those of module_utils/proof/jobs.py.
        return name in on_trial and f"on {name} failed: it left the node drained ({node.reason})" in context.failure

    drained = ((name, node) for name, node in context.live.nodes.items() if node.states & OUT_OF_SERVICE)
    fit = ((name, node) for name, node in drained if name in context.reachable and not node.problem)
    return [name for name, node in fit if name not in spared and is_its_doing(name, node)]
