"""Hosts that a run could not reach, or on which its work failed."""

from collections import defaultdict

from muster.plan.context import PlanContext
from muster.plan.model import Plan
from muster.slurm.hostlist import fold


def lost_hosts(context: PlanContext) -> tuple[str, ...]:
    by_cause: dict[str, list[str]] = defaultdict(list)
    for name, cause in context.observed.lost.items():
        by_cause[cause].append(name)
    return tuple(f"{fold(names)}: {cause}" for cause, names in by_cause.items())


def lost_hosts_plan(context: PlanContext) -> Plan:
    return Plan(faults=lost_hosts(context))
