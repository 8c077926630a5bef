from muster.plan.feature import Feature
from muster.plan.model import Plan

FEATURE = Feature("cloud", lambda situation, transition: Plan())
