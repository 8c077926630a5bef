"""Node arrays that Muster's own controller drives."""

from collections.abc import Iterator

from muster.clouds.cyclecloud.arrays import array_queues
from muster.clouds.cyclecloud.config import cyclecloud_of
from muster.clouds.cyclecloud.plan.state import KEY, ArrayState
from muster.clouds.cyclecloud.plan.survey import Survey
from muster.clouds.cyclecloud.stages import observe
from muster.clouds.cyclecloud.status import LiveArray, Status, Unknown
from muster.plan import operations
from muster.plan.consent import Removal
from muster.plan.context import PlanContext
from muster.plan.model import OnController, Pending, Phase, Plan, Stage, Step, Work
from muster.plan.planner import Planner
from muster.plan.transition import Transition

_TAGS = ("cloud", "cyclecloud")


def _stored(context: PlanContext) -> ArrayState:
    return ArrayState.from_dict(context.state.subject_state.get(KEY))


def _survey(context: PlanContext) -> Survey | None:
    """None for a cluster that has no arrays and never had: it may only have inherited the section."""
    cluster, status = context.cluster, context.observed.observations.get(KEY)
    if not cyclecloud_of(cluster) or not isinstance(status, Status):
        return None
    array_state = _stored(context).of(cluster)
    in_use = array_queues(cluster) or array_state.managed or array_state.created
    return Survey(cluster, context.facts, context.options, status, array_state) if in_use else None


def _holds(context: PlanContext) -> dict[str, str]:
    survey = _survey(context)
    stale = survey.stale if survey else ()
    return {array.partition: f"its node array {array.obstacle()}" for array in stale if array.obstacle()}


def _removals(context: PlanContext) -> list[Removal]:
    survey = _survey(context)
    return [survey.array_removal] if survey else []


def _plan(context: PlanContext, transition: Transition) -> Plan:
    status, stored = context.observed.observations.get(KEY), _stored(context)
    if isinstance(status, Unknown) and (array_queues(context.cluster) or stored.managed):
        return Plan(errors=(f"{status.reason}. Nothing is changed while the node arrays are unknown",))
    survey = _survey(context)
    if stored.managed and (survey is None or survey.array_state.where != stored.where):
        # Forgetting them would leave arrays, and perhaps VMs with jobs, that nothing manages.
        if not context.options.adopt:
            return Plan(refusals=(_abandoned(stored),))
        if survey is None:
            return Plan((_forgetting(stored),))
    if survey is None:
        return Plan()
    waiting = {array.name: _waits(array, context, transition) for array in survey.stale}
    ready = [array for array in survey.stale if waiting[array.name] is None]
    reported = {pending.target for pending in transition.pending}
    return Plan(
        work=(*_import_work(survey), *_removal_work(survey, ready, context)),
        pending=tuple(pending for name, pending in waiting.items() if pending and name not in reported),
        refusals=tuple(survey.refusals()),
        errors=tuple(survey.errors()),
        notes=tuple(survey.notes()),
    )


def _abandoned(stored: ArrayState) -> str:
    return (
        f"Muster manages the node arrays {', '.join(stored.managed)} in the CycleCloud cluster {stored.where}, "
        "which the file no longer names. Name it again and remove their queues first, or pass --adopt to leave them"
    )


def _forgetting(stored: ArrayState) -> Work:
    step = Step("record", stored.where, "its node arrays stay as they are; Muster no longer manages them")
    return Work(Phase.BEFORE_SLURM, (step,), (OnController((operations.remember(KEY, None),)),), _TAGS)


def _remember(array_state: ArrayState) -> Stage:
    return OnController((operations.remember(KEY, array_state.to_dict()),))


def _import_work(survey: Survey) -> Iterator[Work]:
    """The arrays are recorded as managed first, so that a killed run leaves none that Muster does not know."""
    steps, imports = survey.import_work(survey.changes, "array")
    before, after = survey.remembered(), survey.remembered(survey.changes)
    stages = [*([_remember(before)] if before != survey.array_state else []), *imports]
    if stages:
        own = survey.record_steps() if survey.foreign or not steps else []
        stages += [_remember(after)] if after != before else []
        yield Work(Phase.BEFORE_SLURM, (*own, *steps), tuple(stages), _TAGS)


def _waits(array: LiveArray, context: PlanContext, transition: Transition) -> Pending | None:
    live, names, cancelled = context.live, {node.name for node in array.running}, set(transition.cancels)
    goes = array.partition not in context.desired.partitions
    jobs = tuple(
        job.id
        for job in context.known_jobs
        if (names.intersection(job.nodes) or (goes and array.partition in job.queues)) and job not in cancelled
    )
    if obstacle := array.obstacle():
        return Pending(array.name, jobs, f"the node array {obstacle}")
    if goes and array.partition in transition.final.partitions:
        return Pending(array.name, jobs, f"the node array is removed once the queue {array.partition} is gone")
    if not live and context.running:
        return Pending(array.name, (), "slurmctld does not answer, so the jobs on this node array are unknown")
    if jobs and not (goes and array.partition in transition.deleted.queues):
        return Pending(array.name, jobs, "the node array is removed once no job runs on its nodes")
    return None


def _removal_work(survey: Survey, ready: list[LiveArray], context: PlanContext) -> Iterator[Work]:
    """The work has no stages until Slurm shows that their queues are gone."""
    if not ready:
        return
    steps, removal = survey.removal(ready)
    live, queues = context.live, {array.partition for array in ready} - context.desired.partitions.keys()
    stages: tuple[Stage, ...] = ()
    if live and queues.isdisjoint(live.partitions):
        guard = operations.expect_no_jobs(queues, (node.name for array in ready for node in array.running))
        afterwards = survey.remembered().without([array.name for array in ready])
        stages = OnController((guard,)), removal, _remember(afterwards)
    yield Work(Phase.AFTER_DELETE, steps, stages, _TAGS)


PLANNER = Planner(KEY, _plan, removals=_removals, holds=_holds, observe=observe)
