"""The main job: make a cluster match the file."""

from dataclasses import replace

from muster.plan.context import PlanContext
from muster.plan.hosts import host_work, secret_work
from muster.plan.jobs import wait_work
from muster.plan.lost_hosts import lost_hardware_plan, lost_hosts_plan
from muster.plan.model import Plan, combine
from muster.plan.transition import Transition
from muster.schedulers.managed import proof, safety
from muster.schedulers.managed.operations import upgrade
from muster.schedulers.managed.plan import consent, failover
from muster.schedulers.managed.plan.preflight import controller_errors, preflight, system_warnings
from muster.schedulers.managed.plan.slurm import plan_slurm
from muster.schedulers.managed.plan.transition import transition
from muster.schedulers.managed.proof import behind, programs
from muster.schedulers.managed.safety import dropped_requests
from muster.slurm.hostlist import fold


def plan(context: PlanContext) -> Plan:
    return combine([lost_hosts_plan(context), _changes(context)])


def _changes(context: PlanContext) -> Plan:
    checks = (controller_errors, *(() if context.rollback_to else (preflight, programs.needed_removals)))
    for check in checks:
        if errors := tuple(check(context)):
            return Plan(errors=errors)
    planners = context.cluster.registry.planners
    holds = {queue: reason for planner in planners for queue, reason in planner.holds(context).items()}
    moving = transition(context, holds)
    if context.rollback_to:
        back = combine([plan_slurm(behind.without_them(context), moving), safety.rollback_plan(context)])
        return proof.with_rollback(context, moving, back)
    if first := upgrade.controllers_first(context):
        return combine([consent.plan(context, moving), first])
    if not moving.kept.nodes:
        return Plan(errors=("no node can be reached, and Slurm needs one",))
    own = combine([_hosts_plan(context, moving), Plan(warnings=tuple(system_warnings(context)))])
    subjects = lost_hardware_plan(context), *(planner.plan(context, moving) for planner in planners)
    slurm = plan_slurm(context, moving), failover.plan(context, moving), safety.plan(context, moving)
    whole = combine([consent.plan(context, moving), own, *slurm, *subjects, upgrade.nodes_then_clients(context)])
    whole = proof.with_proof(context, moving, whole)
    whole = replace(whole, warnings=(*whole.warnings, *dropped_requests.warnings(context, whole.steps)))
    return replace(whole, work=(*whole.work, *wait_work(whole, context.options.wait)))


def _hosts_plan(context: PlanContext, moving: Transition) -> Plan:
    """A host that is no longer declared as a node keeps its slurmd for as long as Slurm has it as one."""
    leaving = moving.leaving.nodes - moving.deleted.nodes
    kept = {
        name
        for name in (moving.final.nodes.keys() - context.cluster.nodes.keys() - leaving) & context.reachable.keys()
        if any("slurmd" in own.get("units", ()) for own in context.reachable[name].reply["manifest"]["roles"].values())
    }
    warnings = (f"{fold(kept)} stays a node under reconcile.keep, so nothing is removed from it",) if kept else ()
    return Plan((*secret_work(context), *host_work(context, leaving | kept)), warnings=warnings)
