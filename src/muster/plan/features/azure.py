"""Azure's scale sets, and the hosts that its bootstrap makes."""

from collections.abc import Iterable

from muster.plan import operations
from muster.plan.azure import removal, sets
from muster.plan.azure.removal import TAGS
from muster.plan.azure.survey import KEY, Survey
from muster.plan.feature import Feature
from muster.plan.model import OnController, Pending, Phase, Plan, Step, Work, combine
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.azure import place_of
from muster.render.azure.machines import bootstrap_hosts


def _holds(situation: Situation) -> dict[str, str]:
    survey = situation.observed.extras.get(KEY)
    stale = removal.stale_sets(situation.cluster, survey) if survey else ()
    return {live.queue: f"its scale set {live.obstacle}" for live in stale if live.obstacle}


def _remember(situation: Situation, queues: Iterable[str]) -> OnController:
    """The controller keeps where its queues have scale sets, in case the file stops saying so."""
    names = sorted(queues)
    memory = {"group": place_of(situation.cluster).id.lower(), "queues": names} if names else None
    return OnController((operations.remember(KEY, memory),))


def _moved(situation: Situation) -> Plan | None:
    cluster, memory = situation.cluster, situation.state.memory.get(KEY)
    if not memory or (cluster.config.azure and place_of(cluster).id.lower() == memory["group"]):
        return None
    if situation.options.adopt:
        step = Step("record", memory["group"], "its scale sets leave Muster's charge, and stay as they are")
        return Plan((Work(Phase.BEFORE_SLURM, (step,), (_remember(situation, ()),), TAGS),))
    refusal = (
        f"the queues {', '.join(memory['queues'])} have scale sets in {memory['group']}, which the file no longer "
        "names. Name it again and remove those queues first, or pass --adopt to leave the sets as they are"
    )
    return Plan(refusals=(refusal,))


def _plan(situation: Situation, transition: Transition) -> Plan:
    survey = situation.observed.extras.get(KEY)
    if moved := _moved(situation):
        return moved
    if survey is None:
        return Plan()
    parts = sets.obstacles(situation.cluster, survey), removal.host_removal(situation, survey)
    return combine([*parts, _scale_sets(situation, transition, survey)])


def _scale_sets(situation: Situation, transition: Transition, survey: Survey) -> Plan:
    cluster = situation.cluster
    remembered = set(situation.state.memory.get(KEY, {}).get("queues", ()))
    declared = {queue.name for queue in sets.wanted_sets(cluster).values()}
    stale = removal.stale_sets(cluster, survey)
    known = {*remembered, *transition.before.partitions, *situation.desired.partitions}
    strange = [live.name for live in stale if live.members and live.queue not in known]
    if strange and not situation.options.adopt:
        refusal = (
            f"{', '.join(strange)} has this cluster's tag and VMs, of which this controller knows nothing: another "
            "cluster may have the same name. List it under reconcile.keep, or pass --adopt to have it deleted"
        )
        return Plan(refusals=(refusal,))
    waiting = {live.name: reason for live in stale if (reason := removal.waits(live, situation, transition))}
    staying = declared | {live.queue for live in stale if live.name in waiting}
    in_charge = staying | remembered.intersection(live.queue for live in stale)
    steps, stages = sets.changes(cluster, situation.facts, survey)
    if in_charge != remembered:
        steps = steps or (Step("record", place_of(cluster).group, "which queues have scale sets in it"),)
        stages = _remember(situation, in_charge), *stages
    making = [Work(Phase.BEFORE_SLURM, steps, stages, TAGS)] if stages else []
    ready = [live for live in stale if live.name not in waiting]
    reported = {pending.target for pending in transition.pending}
    return Plan(
        work=(*making, *removal.set_removal(ready, situation, _remember(situation, staying))),
        pending=tuple(
            Pending(live.name, (), waiting[live.name])
            for live in stale
            if live.name in waiting and live.queue not in reported
        ),
    )


FEATURE = Feature(
    KEY,
    _plan,
    holds=_holds,
    observer=lambda cluster: "muster.backends.azure.observe:observe" if cluster.config.azure else None,
    machines=lambda cluster: "muster.backends.azure.bootstrap:machines" if bootstrap_hosts(cluster) else None,
)
