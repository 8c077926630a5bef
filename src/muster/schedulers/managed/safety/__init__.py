"""Which changes are safe under jobs, and what becomes of the others."""

from muster.schedulers.managed.safety.checks import plan
from muster.schedulers.managed.safety.keys import rollback_plan

__all__ = ["plan", "rollback_plan"]
