"""Changes that would raise the memory limit of a running job, which cgroup v1 does not allow.

Each step sets its job's limits anew: memory first, then memory and swap. The kernel refuses the first if it is above
what the second was, and the step does not start.
"""

from collections.abc import Iterator

from muster.plan.context import PlanContext
from muster.slurm.editing import redefined
from muster.slurm.model import Settings, SlurmConfig
from muster.slurm.shape import number
from muster.slurm.under_jobs import is_on, limit_of

_LIMITS = ("AllowedRAMSpace", "MaxRAMPercent", "MinRAMSpace")


def _is_fixed(context: PlanContext, config: SlurmConfig) -> bool:
    layouts = {hardware.cgroup for hardware in context.facts.hardware.values()}
    return is_on(config.cgroup.get("ConstrainSwapSpace", "")) and layouts != {"v2"}


def _in_force(cgroup: Settings, key: str) -> float:
    is_ignored = key == "AllowedRAMSpace" and not is_on(cgroup.get("ConstrainRAMSpace", ""))
    return limit_of("cgroup", key, None if is_ignored else cgroup.get(key))


def raising_settings(context: PlanContext, old: SlurmConfig, new: SlurmConfig) -> Iterator[str]:
    for key in _LIMITS if _is_fixed(context, old) else ():
        if _in_force(new.cgroup, key) > _in_force(old.cgroup, key):
            causes = (key, *(["ConstrainRAMSpace"] if key == "AllowedRAMSpace" else []))
            yield from (cause for cause in causes if old.cgroup.get(cause) != new.cgroup.get(cause))


def raising_nodes(context: PlanContext, old: SlurmConfig, new: SlurmConfig) -> Iterator[str]:
    """Those that get more memory, where that and not what a job asked for may be the job's limit."""
    is_capped = _in_force(old.cgroup, "AllowedRAMSpace") > _in_force(old.cgroup, "MaxRAMPercent")
    is_counted = "memory" in old.settings.get("SelectTypeParameters", "CR_Core_Memory").lower()
    if (is_capped or not is_counted) and _is_fixed(context, old):
        for (before, after), names in redefined(old, new).items():
            if number(after, "RealMemory", 1) > number(before, "RealMemory", 1):
                yield from names
