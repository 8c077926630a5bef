"""Slurm's options whose change could hurt jobs. They wait for those jobs, and the rest of the change goes ahead."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import Operation
from muster.plan.observed import Job
from muster.plan.transition import JOBS_UNKNOWN
from muster.render.layout import own_setting
from muster.schedulers.managed.safety import job_memory
from muster.schedulers.managed.safety.holds import Hold, Part, old_values
from muster.schedulers.managed.safety.needs import read_details
from muster.slurm.catalog import lookup
from muster.slurm.costs import Cost, setting_cost
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig
from muster.slurm.under_jobs import Hurts, hurtful, hurts

_PREEMPTION = ("PreemptType", "PreemptMode")
_TOGETHER = {
    # slurmctld does not start with one of these old and the other new.
    "PreemptType": _PREEMPTION,
    "PreemptMode": _PREEMPTION[::-1],
    # Dynamic nodes need both.
    "MaxNodeCount": ("MaxNodeCount", "TopologyParam"),
}
_NAME_FILES = ("Prolog", "Epilog", "TaskProlog", "TaskEpilog", "SrunProlog", "SrunEpilog", "PlugStackConfig")
"""A configless node gets these from the controller, even if Muster cannot bring it the files that they name."""


def started(jobs: Sequence[Job]) -> tuple[Job, ...]:
    return tuple(job for job in jobs if job.nodes)


def _have_read_settings(context: PlanContext) -> tuple[Job, ...]:
    """The jobs that run, and those for which an srun or salloc waits: it would go on with the old port or plugin."""
    details = read_details(context.answers)
    return tuple(
        job for job in context.known_jobs if job.nodes or any(needs.is_interactive for needs in details.of(job) or ())
    )


def stale_hosts(context: PlanContext, cloud_too: bool) -> tuple[set[str], tuple[Job, ...]]:
    """The nodes that have jobs and that this run cannot reach, with those jobs.

    A cloud node takes new files from the controller, but nothing restarts its slurmd.
    """
    cluster, running = context.cluster, context.running or SlurmConfig()

    def is_cloud(name: str) -> bool:
        return name in running.nodes and running.nodes[name].get("State").upper() == "CLOUD"

    def is_stale(name: str) -> bool:
        return name not in context.reachable and (cloud_too or not is_cloud(name))

    declared = {queue.name for queue in cluster.queues}
    # A queue that has left the file starts its last jobs on hosts that have left with it.
    serving = {
        name: [node for node in queue.nodes if is_stale(node) and not is_cloud(node)]
        for name, queue in running.partitions.items()
        if name not in declared
    }
    hosts: set[str] = set()
    jobs = []
    for job in context.known_jobs:
        own = [node for node in job.nodes or job.named if is_stale(node)]
        own += [node for queue in job.queues if not job.nodes for node in serving.get(queue, ())]
        if own:
            hosts.update(own)
            jobs.append(job)
    return hosts, tuple(jobs)


def _changes(
    context: PlanContext, old: SlurmConfig, new: SlurmConfig
) -> Iterator[tuple[Literal["slurm", "cgroup"], str, Hurts, Cost]]:
    version = context.facts.version
    scopes: Mapping[Literal["slurm", "cgroup"], tuple[Mapping[str, str], Mapping[str, str]]]
    scopes = {"slurm": (old.settings, new.settings), "cgroup": (old.cgroup, new.cgroup)}
    for scope, (before, after) in scopes.items():
        for key, harm in hurtful(scope, before, after, version):
            cost = setting_cost(scope, key, before.get(key), after.get(key), version)
            # Limits go back at once: the jobs that are there have lived with the last good ones.
            if not context.rollback_to or (cost >= Cost.RESTART_ALL and lookup(scope, key)):
                yield scope, key, harm, cost
    for key in () if context.rollback_to else job_memory.raising_settings(context, old, new):
        yield "cgroup", key, Hurts.STARTED_JOBS, Cost.RECONFIGURE
    if context.cluster.config.configless and not context.rollback_to:
        named = (key for key in _NAME_FILES if new.settings.get(key) not in (None, old.settings.get(key)))
        yield from (("slurm", key, Hurts.STALE_HOSTS, Cost.RECONFIGURE) for key in named)
    # Accounting's planner first gives every job an account, but only for its own `enforce`.
    enforce = "AccountingStorageEnforce"
    begins = enforce in new.settings and enforce not in old.settings and not context.rollback_to
    if begins and own_setting(context.cluster, enforce):
        yield "slurm", enforce, Hurts.ALL_JOBS, Cost.RESTART_CONTROLLER
    modes = old.settings.get("PreemptMode"), new.settings.get("PreemptMode")
    by_qos = "qos" in new.settings.get("PreemptType", "") and not context.rollback_to
    if by_qos and hurts("partition", "PreemptMode", *modes, version):
        yield "slurm", "PreemptMode", Hurts.STARTED_JOBS, Cost.RECONFIGURE


def holds(context: PlanContext, before: SlurmConfig) -> Iterator[Hold]:
    if not before.settings:
        return
    for scope, key, harm, cost in _changes(context, before, context.desired):
        if cost is Cost.ENDS_JOBS and not context.rollback_to:
            continue  # That is refused.
        part = Part(scope, values=old_values(before.settings if scope == "slurm" else before.cgroup, *_with_mates(key)))
        if context.live:
            jobs, why = _in_the_way(context, harm, cost)
            if jobs:
                yield Hold(part, jobs, why)
        elif harm > Hurts.STALE_HOSTS and not context.rollback_to and not _all_forced(context, before):
            yield Hold(part, (), f"for now: {JOBS_UNKNOWN}")
    if not context.rollback_to:
        yield from _queue_holds(context, before)


def _with_mates(key: str) -> tuple[str, ...]:
    return _TOGETHER.get(key, (key,))


def _all_forced(context: PlanContext, before: SlurmConfig) -> bool:
    """The way out for a controller that cannot start on its old settings."""
    return bool(context.options.force) and before.partitions.keys() <= set(context.options.force)


def _in_the_way(context: PlanContext, harm: Hurts, cost: Cost) -> tuple[tuple[Job, ...], str]:
    jobs = context.known_jobs
    if context.rollback_to:
        jobs = tuple(job for job in jobs if job.state != "COMPLETING" and (job.nodes or harm is Hurts.ALL_JOBS))
        return jobs if harm > Hurts.STALE_HOSTS else (), "and is not put back, as that would end jobs"
    if harm is Hurts.ALL_JOBS:
        return jobs, "until there is no job"
    hosts, on_stale = stale_hosts(context, cloud_too=cost >= Cost.RESTART_ALL)
    why = f"while {fold(hosts)}, which Muster does not reach, has jobs"
    if harm is Hurts.STALE_HOSTS or not (bound := _have_read_settings(context)):
        return on_stale, why
    why = "until no job runs" if bound == started(bound) else "until no job runs, and no srun or salloc waits"
    return tuple(dict.fromkeys((*bound, *on_stale))), why


def _in_force(config: SlurmConfig, queue: str) -> dict[str, str]:
    """A queue's options, with those that it takes from the cluster."""
    settings = config.settings
    inherited = {key: settings[key] for key in ("OverTimeLimit", "PreemptMode") if key in settings}
    options = {"PreemptMode": "OFF", **inherited, **config.partitions[queue].options}
    modes = [mode for mode in options["PreemptMode"].split(",") if mode.upper() not in ("GANG", "WITHIN", "PRIORITY")]
    preempts = "partition_prio" in settings.get("PreemptType", "")
    return options | {"PreemptMode": modes[0] if modes and preempts else "OFF"}


def _queue_holds(context: PlanContext, before: SlurmConfig) -> Iterator[Hold]:
    desired = context.desired
    for queue in desired.partitions.keys() & before.partitions.keys() if context.known_jobs else ():
        old = _in_force(before, queue)
        for key, harm in hurtful("partition", old, _in_force(desired, queue), context.facts.version):
            own = tuple(job for job in context.known_jobs if queue in job.queues)
            jobs, why = (own, "until it has no job") if harm is Hurts.ALL_JOBS else (started(own), "until none runs")
            is_own = key == "PreemptMode" or any(
                key in config.partitions[queue].options for config in (before, desired)
            )
            if jobs and is_own and lookup("partition", key):
                yield Hold(Part("partition", queue, old_values(old, key)), jobs, why)


def last_look(context: PlanContext, config: SlurmConfig) -> tuple[Operation, ...]:
    """Starts a new round if a job that the switch to `config` would hurt has come since the plan."""
    if not context.live or not context.running:
        return ()
    changes = _changes(context, context.running, config)
    worst = max((harm for _, _, harm, _ in changes), default=Hurts.NOTHING)
    if worst <= Hurts.STALE_HOSTS:
        return ()
    known = {node for job in context.known_jobs for node in (*job.nodes, *job.named)}
    nodes = [name for name in context.running.nodes if name not in known]
    return (operations.expect_no_jobs(nodes=nodes, at_all=not context.known_jobs),)
