"""Removals that the admin has to agree to first."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from muster.plan import operations
from muster.plan.consent import Removal, mass_removal_refusals
from muster.plan.context import PlanContext
from muster.plan.model import ALWAYS, OnController, Phase, Plan, Step, Work
from muster.plan.transition import Transition
from muster.slurm.hostlist import fold

_STATE_KEY = "allowed_removals"
"""The names of each kind for which --allow-mass-removal was passed. Each stays until it is declared again."""


def plan(context: PlanContext, transition: Transition) -> Plan:
    allowed: Mapping[str, list[str]] = context.state.subject_state.get(_STATE_KEY, {})
    of_subjects = (each for planner in context.cluster.registry.planners for each in planner.removals(context))
    removals = [
        replace(each, begun={*each.begun, *allowed.get(each.kind, ())})
        for each in (*_queues_and_nodes(context, transition), *of_subjects)
    ]
    return Plan(
        work=tuple(_recording(context, removals, allowed)),
        refusals=(*_foreign(context, transition), *mass_removal_refusals(removals, context.options)),
    )


def _foreign(context: PlanContext, transition: Transition) -> Iterator[str]:
    managed, leaving = context.state.managed, transition.leaving
    foreign = _named(leaving.queues - managed.queues, leaving.nodes - managed.nodes)
    if foreign and not context.options.adopt:
        yield (
            f"the cluster has {foreign}, which the file does not declare and Muster did not make. Declare them, list "
            "their queue under reconcile.keep, or pass --adopt to have them drained and deleted"
        )


def _named(queues: Collection[str], nodes: Collection[str]) -> str:
    named = (("queue", queues, ", ".join(sorted(queues))), ("node", nodes, fold(nodes)))
    return " and ".join(f"the {kind}{'s' if len(names) > 1 else ''} {text}" for kind, names, text in named if names)


def _queues_and_nodes(context: PlanContext, transition: Transition) -> Iterator[Removal]:
    before, leaving, begun = transition.before, transition.leaving, context.state.leaving
    queues = before.partitions.keys()
    yield Removal("queues", queues, queues - leaving.queues, begun.queues, records_itself=True)
    if leaving.nodes:
        # A cloud queue's nodes are only names, and many.
        static = {name for name, node in before.nodes.items() if node.get("State") != "CLOUD"}
        yield Removal("nodes", static, static - leaving.nodes, begun.nodes, records_itself=True, in_words=fold)


def _recording(context: PlanContext, removals: Sequence[Removal], allowed: Mapping[str, list[str]]) -> Iterator[Work]:
    """Before all else, so that the run that finishes a killed or pending removal needs no flag."""
    steps, record = [], dict(allowed)
    for removal in removals:
        names = set(allowed.get(removal.kind, ()))
        still = names.difference(removal.staying)
        if context.options.allow_mass_removal and removal.is_mass and not removal.records_itself:
            still |= removal.leaving
            steps.append(Step("record", removal.kind, "--allow-mass-removal holds until their removal is done"))
        elif still != names:
            steps.append(Step("record", removal.kind, "--allow-mass-removal ends for those that are declared again"))
        record[removal.kind] = sorted(still)
    if steps:
        stored = {kind: names for kind, names in record.items() if names} or None
        yield Work(Phase.FOUNDATION, tuple(steps), (OnController((operations.remember(_STATE_KEY, stored),)),), ALWAYS)
