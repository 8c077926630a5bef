"""Decisions about Azure: scale sets, the bootstrap's hosts, and what `destroy` removes."""

from collections.abc import Iterable

from muster.clouds.azure.config import azure_of
from muster.clouds.azure.plan import removal, sets
from muster.clouds.azure.plan.removal import TAGS
from muster.clouds.azure.settings import place_of
from muster.clouds.azure.stages import machines, observe
from muster.clouds.azure.survey import KEY, Survey
from muster.clouds.azure.wanted import wanted_sets
from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import OnController, Pending, Phase, Plan, Step, Work, combine
from muster.plan.planner import Planner
from muster.plan.transition import Transition


def _holds(context: PlanContext) -> dict[str, str]:
    survey = context.observed.observations.get(KEY)
    stale = removal.stale_sets(context.cluster, survey) if survey else ()
    return {live.queue: f"its scale set {live.obstacle}" for live in stale if live.obstacle}


def _remember(context: PlanContext, queues: Iterable[str]) -> OnController:
    """Stores the resource group of the queues' scale sets on the controller, in case the file stops naming it."""
    names = sorted(queues)
    stored = {"group": place_of(context.cluster).id.lower(), "queues": names} if names else None
    return OnController((operations.remember(KEY, stored),))


def _moved(context: PlanContext) -> Plan | None:
    cluster, stored = context.cluster, context.state.subject_state.get(KEY)
    if not stored or (azure_of(cluster) and place_of(cluster).id.lower() == stored["group"]):
        return None
    if context.options.adopt:
        step = Step("record", stored["group"], "its scale sets stay as they are; Muster no longer manages them")
        return Plan((Work(Phase.BEFORE_SLURM, (step,), (_remember(context, ()),), TAGS),))
    refusal = (
        f"the queues {', '.join(stored['queues'])} have scale sets in {stored['group']}, which the file no longer "
        "names. Name it again and remove those queues first, or pass --adopt to leave the sets as they are"
    )
    return Plan(refusals=(refusal,))


def _plan(context: PlanContext, transition: Transition) -> Plan:
    survey = context.observed.observations.get(KEY)
    if moved := _moved(context):
        return moved
    if survey is None:
        return Plan()
    parts = sets.obstacles(context.cluster, survey), removal.host_removal(context, survey)
    return combine([*parts, _scale_sets(context, transition, survey)])


def _scale_sets(context: PlanContext, transition: Transition, survey: Survey) -> Plan:
    cluster = context.cluster
    remembered = set(context.state.subject_state.get(KEY, {}).get("queues", ()))
    declared = {queue.name for queue in wanted_sets(cluster).values()}
    stale = removal.stale_sets(cluster, survey)
    known = {*remembered, *transition.before.partitions, *context.desired.partitions}
    strange = [live.name for live in stale if live.members and live.queue not in known]
    if strange and not context.options.adopt:
        refusal = (
            f"{', '.join(strange)} has this cluster's tag and VMs, of which this controller knows nothing: another "
            "cluster may have the same name. List it under reconcile.keep, or pass --adopt to have it deleted"
        )
        return Plan(refusals=(refusal,))
    waiting = {live.name: reason for live in stale if (reason := removal.waits(live, context, transition))}
    staying = declared | {live.queue for live in stale if live.name in waiting}
    managed = staying | remembered.intersection(live.queue for live in stale)
    steps, stages = sets.changes(cluster, context.facts, survey)
    if managed != remembered:
        steps = steps or (Step("record", place_of(cluster).group, "which queues have scale sets in it"),)
        stages = _remember(context, managed), *stages
    making = [Work(Phase.BEFORE_SLURM, steps, stages, TAGS)] if stages else []
    ready = [live for live in stale if live.name not in waiting]
    reported = {pending.target for pending in transition.pending}
    return Plan(
        work=(*making, *removal.set_removal(ready, context, _remember(context, staying))),
        pending=tuple(
            Pending(live.name, (), waiting[live.name])
            for live in stale
            if live.name in waiting and live.queue not in reported
        ),
    )


PLANNER = Planner(KEY, _plan, removals=removal.removals, holds=_holds, observe=observe, machines=machines)
