from muster.plan.feature import Feature
from muster.plan.model import Plan

FEATURE = Feature("azure", lambda situation, transition: Plan())
