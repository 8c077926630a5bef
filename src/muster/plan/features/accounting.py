from muster.plan.accounting.ledger import queries
from muster.plan.accounting.planner import Planner
from muster.plan.accounting.sharing import plan_key
from muster.plan.feature import Feature
from muster.plan.model import Plan, combine
from muster.plan.situation import Situation
from muster.plan.transition import Transition


def _plan(situation: Situation, transition: Transition) -> Plan:
    accounting = situation.cluster.config.accounting
    return combine([plan_key(situation), Planner(situation, accounting).plan()]) if accounting else Plan()


FEATURE = Feature("accounting", _plan, queries)
