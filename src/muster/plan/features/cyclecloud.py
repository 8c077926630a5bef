from muster.plan.feature import Feature
from muster.plan.model import Plan

FEATURE = Feature("cyclecloud", lambda situation, transition: Plan())
