from muster.plan.feature import Feature
from muster.plan.model import Plan

FEATURE = Feature("gpu", lambda situation, transition: Plan())
