"""Accounts and QOS, and what a cluster needs in order to join a database."""

from muster.plan.accounting import cluster_id, ledger
from muster.plan.accounting.planner import Planner
from muster.plan.accounting.sharing import plan_key
from muster.plan.feature import Feature
from muster.plan.model import Plan, combine
from muster.plan.situation import Situation
from muster.plan.transition import Transition


def _plan(situation: Situation, transition: Transition) -> Plan:
    accounting = situation.cluster.config.accounting
    if accounting is None:
        return Plan()
    return combine([plan_key(situation), cluster_id.plan_id(situation), Planner(situation, accounting).plan()])


FEATURE = Feature("accounting", _plan, lambda cluster: cluster_id.queries(cluster) | ledger.queries(cluster))
