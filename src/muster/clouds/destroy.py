"""`destroy`: remove what Muster made in the cloud, once no job needs it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from muster.clouds.cloud import Cloud
from muster.clouds.provider import Teardown
from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.jobs import cancel_work, is_forced, listed
from muster.plan.model import OnController, Phase, Plan, Step, Work, combine
from muster.slurm.model import SlurmConfig

_CLOSED = ("DRAIN", "INACTIVE")


def plan(context: PlanContext) -> Plan:
    cluster, live = context.cluster, context.live
    parts = [cloud.provider().teardown(context) for cloud in cluster.registry.providing(Cloud)]
    whole = any(part.takes_controller for part in parts)
    removal = combine(part.plan for part in parts)
    if not removal.work or removal.errors or removal.refusals:
        return removal
    queues = _affected(context, parts, whole)
    if live is None:
        return replace(removal, refusals=tuple(_unknown(context, parts, whole, queues)))
    jobs = [job for job in live.jobs if whole or not set(queues).isdisjoint(job.queues)]
    if in_the_way := [job for job in jobs if not is_forced(job, context.options)]:
        busy = sorted({queue for job in in_the_way for queue in job.queues})
        refusal = f"{listed([job.id for job in in_the_way])} would be lost. Wait, or end them with {_force(busy)}"
        return replace(removal, refusals=(refusal,))
    guard = OnController((operations.expect_no_jobs(queues, at_all=whole),))
    guarded = (replace(work, stages=(guard, *work.stages)) for work in removal.work)
    return replace(removal, work=(*_closing(context, queues), *cancel_work(jobs, Phase.AFTER_SLURM), *guarded))


def _affected(context: PlanContext, parts: Sequence[Teardown], whole: bool) -> list[str]:
    """The queues that lose nodes, those on their way out too."""
    cluster, running = context.cluster, context.running or SlurmConfig()
    queues = {queue.name for queue in (cluster.queues if whole else cluster.cloud_queues)}
    queues.update(queue for part in parts for queue in part.queues)
    in_cloud = {name for name, node in running.nodes.items() if node.get("State") == "CLOUD"}
    queues.update(name for name, queue in running.partitions.items() if whole or in_cloud.intersection(queue.nodes))
    return sorted(queues)


def _unknown(context: PlanContext, parts: Sequence[Teardown], whole: bool, queues: Sequence[str]) -> Iterator[str]:
    """Unknown is not empty, unless Slurm never ran or the controller's VM is gone."""
    cluster = context.cluster
    never_ran = context.observed.controller is not None and not context.running
    in_use = any(part.has_vms for part in parts)
    gone = bool(cluster.created_hosts) and not whole
    unforced = [queue for queue in queues if queue not in context.options.force]
    if unforced and (in_use or not (never_ran or gone)):
        remedy = f"Bring it back, or pass {_force(unforced)}"
        yield f"slurmctld on {cluster.controller} does not answer, so its jobs are unknown. {remedy}"


def _force(queues: Sequence[str]) -> str:
    return " ".join(f"--force {queue}" for queue in queues)


def _closing(context: PlanContext, queues: Sequence[str]) -> Iterator[Work]:
    shown = context.live.partitions if context.live else {}
    if open_queues := [name for name in queues if name in shown and shown[name].get("State") not in _CLOSED]:
        steps = tuple(Step("drain-queue", name, "takes no new job; an apply opens it again") for name in open_queues)
        close = tuple(
            operations.run("scontrol", "update", f"PartitionName={name}", "State=DRAIN", doing=f"close {name}")
            for name in open_queues
        )
        yield Work(Phase.BEFORE_SLURM, steps, (OnController(close),))
