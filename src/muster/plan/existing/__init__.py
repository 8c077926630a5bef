"""`scheduler: existing`: cyclecloud-slurm drives the arrays, on a host where Muster needs only a shell."""

from muster.plan.existing.planner import plan
from muster.plan.existing.scheduler import read_lock
from muster.plan.existing.scripts import observation_script, release_lock_script, take_lock_script

__all__ = ["observation_script", "plan", "read_lock", "release_lock_script", "take_lock_script"]
