from muster.plan.feature import Feature
from muster.plan.model import Plan

FEATURE = Feature("accounting", lambda situation, transition: Plan())
