"""`destroy`: remove what Muster made in the cloud, once no job needs it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from muster.plan import operations
from muster.plan.azure import destroy as azure
from muster.plan.azure.survey import KEY, Survey
from muster.plan.cyclecloud import destroy as cyclecloud
from muster.plan.jobs import cancel_work, is_forced, listed
from muster.plan.model import OnController, Phase, Plan, Step, Work, combine
from muster.plan.situation import Situation
from muster.render.azure import place_of
from muster.render.azure.machines import bootstrap_hosts
from muster.slurm.model import SlurmConfig

_CLOSED = ("DRAIN", "INACTIVE")


def plan(situation: Situation) -> Plan:
    cluster, live = situation.cluster, situation.live
    survey: Survey | None = situation.observed.extras.get(KEY)
    # With the controller's own VM, the whole cluster goes.
    whole = survey is not None and azure.has_host(place_of(cluster), survey, cluster.controller)
    arrays = cyclecloud.plan(situation)
    # A failure in Phase.DELETE would have the run restore Slurm's files, which destroy never changes.
    arrays = replace(arrays, work=tuple(replace(work, phase=Phase.AFTER_DELETE) for work in arrays.work))
    removal = combine([arrays, _in_azure(situation, survey, whole) if survey else Plan()])
    if not removal.work or removal.errors or removal.refusals:
        return removal
    queues = _affected(situation, survey, whole)
    if live is None:
        return replace(removal, refusals=tuple(_unknown(situation, survey, whole, queues)))
    jobs = [job for job in live.jobs if whole or not set(queues).isdisjoint(job.queues)]
    if in_the_way := [job for job in jobs if not is_forced(job, situation.options)]:
        busy = sorted({queue for job in in_the_way for queue in job.queues})
        refusal = f"{listed([job.id for job in in_the_way])} would be lost. Wait, or end them with {_force(busy)}"
        return replace(removal, refusals=(refusal,))
    guard = OnController((operations.expect_no_jobs(queues, at_all=whole),))
    guarded = (replace(work, stages=(guard, *work.stages)) for work in removal.work)
    return replace(removal, work=(*_closing(situation, queues), *cancel_work(jobs, Phase.AFTER_SLURM), *guarded))


def _in_azure(situation: Situation, survey: Survey, whole: bool) -> Plan:
    found = azure.plan(place_of(situation.cluster), survey)
    forget = [OnController((operations.remember(KEY, None),))] if situation.observed.controller and not whole else []
    work = (replace(work, stages=(*work.stages, *forget), ends_controller=whole) for work in found.work)
    return replace(found, work=tuple(work))


def _affected(situation: Situation, survey: Survey | None, whole: bool) -> list[str]:
    """The queues that lose nodes, those on their way out too."""
    cluster, running = situation.cluster, situation.running or SlurmConfig()
    queues = {queue.name for queue in (cluster.queues if whole else cluster.cloud_queues)}
    queues.update(live.queue for live in (survey.sets.values() if survey else ()) if live.ours and live.queue)
    in_cloud = {name for name, node in running.nodes.items() if node.get("State") == "CLOUD"}
    queues.update(name for name, queue in running.partitions.items() if whole or in_cloud.intersection(queue.nodes))
    return sorted(queues)


def _unknown(situation: Situation, survey: Survey | None, whole: bool, queues: Sequence[str]) -> Iterator[str]:
    """Unknown is not empty, unless Slurm never ran or the controller's VM is gone."""
    cluster = situation.cluster
    never_ran = situation.observed.controller is not None and not situation.running
    in_use = survey is not None and any(live.ours and live.members for live in survey.sets.values())
    gone = bool(bootstrap_hosts(cluster)) and not whole
    unforced = [queue for queue in queues if queue not in situation.options.force]
    if unforced and (in_use or not (never_ran or gone)):
        way_out = f"Bring it back, or pass {_force(unforced)}"
        yield f"slurmctld on {cluster.controller} does not answer, so its jobs are unknown. {way_out}"


def _force(queues: Sequence[str]) -> str:
    return " ".join(f"--force {queue}" for queue in queues)


def _closing(situation: Situation, queues: Sequence[str]) -> Iterator[Work]:
    shown = situation.live.partitions if situation.live else {}
    if open_queues := [name for name in queues if name in shown and shown[name].get("State") not in _CLOSED]:
        steps = tuple(Step("drain-queue", name, "takes no new job; an apply opens it again") for name in open_queues)
        close = tuple(
            operations.run("scontrol", "update", f"PartitionName={name}", "State=DRAIN", doing=f"close {name}")
            for name in open_queues
        )
        yield Work(Phase.BEFORE_SLURM, steps, (OnController(close),))
