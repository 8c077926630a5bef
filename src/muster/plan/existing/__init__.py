"""`scheduler: existing`: cyclecloud-slurm drives the arrays, on a host where Muster needs only a shell."""

from muster.plan.existing.planner import plan
from muster.plan.existing.scripts import observation_script

__all__ = ["observation_script", "plan"]
