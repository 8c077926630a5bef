"""Replace the munge key on every host.

Hosts with different keys cannot talk, and a running slurmctld would soon end their jobs. So it is stopped before the
new key becomes the cluster's, and stays so until every host has that. If a run is cut off, apply finishes it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace

from muster.clouds.autoscale.setup import resources as cloud
from muster.clouds.autoscale.setup.names import PROGRAM as AUTOSCALER
from muster.clouds.autoscale.setup.plan import autoscaler_status
from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.drains import Drains
from muster.plan.drift import drift, is_in_place
from muster.plan.lost_hosts import lost_hosts_plan
from muster.plan.model import (
    ALWAYS,
    HostTask,
    OnController,
    OnHosts,
    Operation,
    Phase,
    Plan,
    Stage,
    Step,
    Work,
    combine,
)
from muster.plan.observed import Live
from muster.plan.state import SECRETS
from muster.render.layout import own_setting
from muster.render.role import secrets_from_main
from muster.slurm.hostlist import fold
from muster.slurm.output import FOR_A_CHANGE
from muster.subjects.munge import resources as munge

_KEYED_ROLES = (munge.ROLE.name, cloud.ROLE.name)
_OFF = frozenset({"POWERED_DOWN", "POWERING_DOWN", "POWERING_UP", "FUTURE"})
_SWITCH = Step("rotate-key", "munge", "every host takes the new key while slurmctld is stopped")


def plan(context: PlanContext) -> Plan:
    lost = lost_hosts_plan(context)
    missing = fold(context.observed.lost.keys() - lost.excused_hosts)
    if context.did(_SWITCH.action):
        late = f"{missing} may still have the old key; run apply now, as its jobs end after SlurmdTimeout"
        return combine([lost, Plan(faults=(late,) if missing else ())])
    if errors := tuple(_obstacles(context, missing)):
        return combine([lost, Plan(errors=errors)])
    return combine([lost, _rotation(context)])


def _rotation(context: PlanContext) -> Plan:
    """A dead node keeps the old key, with which it cannot register until an apply has given it the new one."""
    if _follows_main(context):
        if _is_in_step(context):
            return Plan(notes=("its key is the main cluster's, as they share accounting, and every host has that",))
        return Plan(work=(_switch(context, promote=()),))
    if not context.did("make-secret"):
        secret = asdict(munge.ROLE.secrets(context.cluster)[munge.KEY])
        make = {"op": "make_secret", "name": munge.NEXT_KEY, **secret, "replace": True}
        step = Step("make-secret", "munge", "a new key, on the controller")
        forecast = Work(Phase.HOSTS, _steps(context), tags=ALWAYS)
        return Plan(work=(Work(Phase.FOUNDATION, (step,), (OnController((make,)),), ALWAYS), forecast))
    observed = context.observed
    secrets = {**observed.secrets, munge.KEY: context.facts.secret(munge.NEXT_KEY)}
    promote = operations.run("/bin/mv", f"{SECRETS}/{munge.NEXT_KEY}", f"{SECRETS}/{munge.KEY}", doing="keep the key")
    return Plan(work=(_switch(replace(context, observed=replace(observed, secrets=secrets)), (promote,)),))


def _follows_main(context: PlanContext) -> bool:
    return munge.KEY in secrets_from_main(context.cluster)


def _is_in_step(context: PlanContext) -> bool:
    keys = ((file, hosts.view) for hosts in context.host_classes for file in hosts.states[munge.ROLE.name].files)
    return all(is_in_place(file, view) for file, view in keys)


def _obstacles(context: PlanContext, missing: str) -> Iterator[str]:
    cluster, live = context.cluster, context.live
    if context.options.limit is not None:
        yield "all hosts must take a new key together; run without --limit"
    elif missing:
        yield "every host must be reachable, or it would be cut off. The key is unchanged"
    elif not live or not context.state.applied or munge.KEY not in context.facts.secrets:
        yield "slurmctld is not running as Muster set it up; run apply, which also finishes a rotation that was cut off"
    elif own_setting(cluster, "AuthType", "auth/munge").lower() not in ("auth/munge", "munge"):
        yield "the cluster does not use munge, as slurm.AuthType is set"
    else:
        yield from _out_of_reach(context, live)
        yield from (f"{reason}; run apply first" for reason in _unsettled(context, live))


def _out_of_reach(context: PlanContext, live: Live) -> Iterator[str]:
    cluster = context.cluster
    vms = _running_vms(context, live)
    known = {*cluster.hosts, *vms}
    if foreign_nodes := [name for name, node in live.nodes.items() if name not in known and not node.states & _OFF]:
        yield (
            f"{fold(foreign_nodes)} would be cut off: Slurm has it, and the file names no such host. "
            "Declare it again, or let apply finish its removal"
        )
    if busy := {name for job in live.jobs for name in job.nodes}.intersection(context.observed.lost):
        yield f"{fold(busy)} cannot be given the key, and would lose its jobs; try again once they have ended"
    if silent := [name for name in vms if "NOT_RESPONDING" in live.nodes[name].states]:
        yield f"the cloud node {fold(silent)} does not respond; try again once it does, or is powered down"
    for fault in autoscaler_status(context).get("faults", ()):
        yield f"the autoscaler has to give running VMs the key, and reports: {fault}"
    database = own_setting(cluster, "AccountingStorageHost", "localhost")
    if database not in ("localhost", *cluster.hosts) and not own_setting(cluster, "AccountingStoragePass"):
        yield f"slurmdbd on {database} has the same key and is no host of this cluster, so it would be cut off"


def _unsettled(context: PlanContext, live: Live) -> Iterator[str]:
    """What a restart of slurmctld, or the roles that hold the key, would change besides."""
    state = context.state
    if state.attempt or not live.runs_files:
        yield "slurmctld does not run the files that it would restart with"
    names = sorted(live.partitions.keys() | state.partitions.keys())
    if edited := [name for name in names if live.partitions.get(name, {}) != state.partitions.get(name, {})]:
        yield f"a restart of slurmctld would undo what scontrol changed in the queue {', '.join(edited)}"
    for role in () if _follows_main(context) else _KEYED_ROLES:
        classes = (hosts for hosts in context.host_classes if role in hosts.states)
        if behind := [name for hosts in classes if drift(role, hosts.states[role], hosts.view) for name in hosts.names]:
            yield f"{role} on {fold(behind)} does not match the file"


def _running_vms(context: PlanContext, live: Live) -> list[str]:
    """Those of a queue that has left the file too: the autoscaler still looks after them."""
    nodes = live.nodes.items() if cloud.backends(context.cluster, context.facts) else ()
    return [name for name, node in nodes if "CLOUD" in node.states and not node.states & _OFF]


def _steps(context: PlanContext) -> tuple[Step, ...]:
    controllers = context.cluster.config.controller
    return replace(_SWITCH, hosts=context.cluster.hosts), Step("restart", "slurmctld", "on the new key", controllers)


def _on_backups(context: PlanContext, action: str) -> Stage:
    task = HostTask(None, {"run": [[f"{action} slurmctld", ["systemctl", action, "slurmctld"]]]}, fatal=True)
    return OnHosts("slurm_controller", dict.fromkeys(context.cluster.config.controller[1:], task))


def _role_tasks(context: PlanContext, role: str) -> Mapping[str, HostTask]:
    classes = (hosts for hosts in context.host_classes if role in hosts.states)
    return {name: HostTask(hosts.states[role]) for hosts in classes for name in hosts.names}


def _switch(context: PlanContext, promote: tuple[Operation, ...]) -> Work:
    """`context` has the new key."""
    live = context.live
    assert live
    vms = _running_vms(context, live)
    # The autoscaler needs slurmctld in order to update its VMs, which must get no job until it has.
    drains = Drains(context)
    drained = [name for name in vms if drains.is_free(name)]
    drain = drains.change(dict.fromkeys(drained, FOR_A_CHANGE)) if drained else []
    healthy = [name for name in (*context.reachable, *vms) if name in live.nodes and not live.nodes[name].problem]
    verify = operations.verify(live.partitions, healthy, resume=drained)
    update_vms = (
        operations.run(AUTOSCALER, "settle", doing="give the running VMs the key"),
        {"op": "reconfigure"},
    )
    stages = (
        _on_backups(context, "stop"),
        OnController((*drain, {"op": "stop"}, *promote)),
        *(OnHosts(role, _role_tasks(context, role)) for role in _KEYED_ROLES),
        OnController(({"op": "restart"}, *(update_vms if vms else ()), verify)),
        _on_backups(context, "start"),
    )
    return Work(Phase.HOSTS, _steps(context), stages, ALWAYS)
