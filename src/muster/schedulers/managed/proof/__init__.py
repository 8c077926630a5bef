"""Prove each change that can touch jobs with real ones, on a few nodes first, and take back one that fails."""

from muster.plan.context import PlanContext
from muster.plan.model import Plan, combine
from muster.plan.transition import Transition
from muster.schedulers.managed.proof import rollback
from muster.schedulers.managed.proof.prover import Prover


def with_proof(context: PlanContext, transition: Transition, plan: Plan) -> Plan:
    return Prover(context, transition, [work for work in plan.work if context.selects(work.tags)]).around(plan)


def with_rollback(context: PlanContext, transition: Transition, switch: Plan) -> Plan:
    """The whole plan of a run that is going back to a restore point."""
    tests = Prover(context, transition, ()).after_rollback()
    return combine([switch, Plan((*rollback.host_work(context), *tests))])
