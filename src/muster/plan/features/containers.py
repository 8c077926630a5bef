from muster.plan.feature import Feature
from muster.plan.model import Plan

FEATURE = Feature("containers", lambda situation, transition: Plan())
