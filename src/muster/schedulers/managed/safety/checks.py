"""The safety checks' own part of a plan. What waits is in the transition."""

from muster.plan.context import PlanContext
from muster.plan.jobs import cancel_work
from muster.plan.model import Phase, Plan, Work, combine
from muster.plan.transition import Transition
from muster.schedulers.managed.safety import identity, keys, refusals, rights
from muster.schedulers.managed.safety.stranding import changed_parts


def plan(context: PlanContext, transition: Transition) -> Plan:
    work = [*identity.check_work(context), *cancel_work(transition.cancels_first, Phase.BEFORE_SLURM)]
    if context.known_jobs and changed_parts(transition.before, transition.kept):
        # With this forecast the run looks again after the switch, for a job that came in just before it.
        work.append(Work(Phase.AFTER_SLURM, (), tags=("slurm",)))
    checks = *refusals.plans(context, transition), *rights.plans(context, transition)
    return combine([Plan(work=tuple(work)), keys.plan(context), *checks])
