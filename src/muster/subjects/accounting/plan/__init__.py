"""Accounts, their members and QOS: what is declared, what the database has, and the steps between."""

from muster.plan.context import PlanContext
from muster.plan.model import Plan, combine
from muster.plan.planner import Planner
from muster.plan.transition import Transition
from muster.subjects.accounting.config import accounting_of
from muster.subjects.accounting.plan import cluster_id, database
from muster.subjects.accounting.plan.planner import AccountPlanner
from muster.subjects.accounting.plan.removals import removals
from muster.subjects.accounting.plan.sharing import plan_key


def _plan(context: PlanContext, transition: Transition) -> Plan:
    accounting = accounting_of(context.cluster)
    if accounting is None:
        return Plan()
    return combine([plan_key(context), cluster_id.plan_id(context), AccountPlanner(context, accounting).plan()])


PLANNER = Planner(
    "accounting", _plan, lambda cluster: cluster_id.queries(cluster) | database.queries(cluster), removals=removals
)
