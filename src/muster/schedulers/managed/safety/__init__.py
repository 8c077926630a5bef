"""Which changes are safe under jobs, and what becomes of the others."""

from muster.schedulers.managed.safety.checks import plan

__all__ = ["plan"]
