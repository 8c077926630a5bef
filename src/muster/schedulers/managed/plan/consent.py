"""Removals of queues and nodes that the admin has to agree to first."""

from collections.abc import Collection, Iterator

from muster.plan.consent import is_mass_removal, mass_removal_refusal
from muster.plan.context import PlanContext
from muster.plan.transition import Transition
from muster.slurm.hostlist import fold


def refusals(context: PlanContext, transition: Transition) -> Iterator[str]:
    options, state, leaving = context.options, context.state, transition.leaving
    foreign = _named(leaving.queues - state.managed.queues, leaving.nodes - state.managed.nodes)
    if foreign and not options.adopt:
        yield (
            f"the cluster has {foreign}, which the file does not declare and Muster did not make. Declare them, list "
            "their queue under reconcile.keep, or pass --adopt to have them drained and deleted"
        )
    before = transition.before
    # A cloud queue's nodes are only names, and many.
    static = {name for name, node in before.nodes.items() if node.get("State") != "CLOUD"} if leaving.nodes else set()
    queues = leaving.queues - state.leaving.queues
    nodes = static & (leaving.nodes - state.leaving.nodes)
    many = _named(
        queues if is_mass_removal(len(queues), len(before.partitions)) else (),
        nodes if is_mass_removal(len(nodes), len(static)) else (),
    )
    if many and not options.allow_mass_removal:
        yield mass_removal_refusal(many)


def _named(queues: Collection[str], nodes: Collection[str]) -> str:
    named = (("queue", queues, ", ".join(sorted(queues))), ("node", nodes, fold(nodes)))
    return " and ".join(f"the {kind}{'s' if len(names) > 1 else ''} {text}" for kind, names, text in named if names)
