"""Which changes are safe under jobs, and what becomes of the others."""

from muster.plan.context import PlanContext
from muster.plan.model import Plan
from muster.plan.transition import Transition


def plan(context: PlanContext, transition: Transition) -> Plan:
    return Plan()
