"""What Muster made in Azure and the file no longer asks for."""

from collections.abc import Iterator, Sequence

from muster.clouds.azure.names import HOST_TAG, KIND_TAG, tags_of
from muster.clouds.azure.plan.destroy import deletion
from muster.clouds.azure.settings import place_of
from muster.clouds.azure.stages import remove_sets
from muster.clouds.azure.survey import KEY, LiveSet, Survey
from muster.clouds.azure.wanted import wanted_sets
from muster.plan import operations
from muster.plan.consent import Removal
from muster.plan.context import PlanContext
from muster.plan.model import LocalStage, OnController, Pending, Phase, Plan, Stage, Step, Work
from muster.plan.transition import Transition
from muster.site.model import Cluster

TAGS = ("cloud", "azure")


def stale_sets(cluster: Cluster, survey: Survey) -> list[LiveSet]:
    wanted, keep = wanted_sets(cluster), cluster.config.reconcile.keep
    own = (live for name, live in survey.sets.items() if live.ours and live.queue and name not in wanted)
    return [live for live in own if live.queue not in keep and live.name not in keep]


def removals(context: PlanContext) -> Iterator[Removal]:
    """By their queues, since a set that gives way to another of the same queue is no loss."""
    if (survey := context.observed.observations.get(KEY)) is None:
        return
    cluster, running = context.cluster, context.running
    own = {live.queue for live in survey.sets.values() if live.ours and live.queue}
    declared = {queue.name for queue in wanted_sets(cluster).values()}
    staying = declared | own.difference(live.queue for live in stale_sets(cluster, survey))
    deleted = own.difference(running.partitions if running else ())
    known = context.state.subject_state.get(KEY, {}).get("queues", ())
    begun = context.state.leaving.queues | deleted.intersection(known)
    yield Removal("scale sets", own, staying, begun, in_words=lambda queues: f"of {', '.join(sorted(queues))}")


def waits(live: LiveSet, context: PlanContext, transition: Transition) -> str:
    """Why the set cannot go in this run."""
    if live.obstacle:
        return f"the scale set {live.obstacle}"
    if not context.live and context.running:
        return "slurmctld does not answer, so the jobs on this scale set are unknown"
    if live.queue not in transition.final.partitions:
        return ""
    declared = context.desired.partitions.get(live.queue)
    if declared is None:
        return f"the scale set is deleted once the queue {live.queue} is gone"
    if live.members or not set(transition.final.partitions[live.queue].nodes) <= set(declared.nodes):
        return f"the scale set is deleted once the old nodes of {live.queue} have finished their jobs and left"
    return ""


def set_removal(sets: Sequence[LiveSet], context: PlanContext, afterwards: Stage) -> Iterator[Work]:
    """The work has no stages until Slurm shows that their queues are gone."""
    if not sets:
        return
    gone = {live.queue for live in sets} - context.desired.partitions.keys()
    steps = tuple(
        Step(
            "delete-scale-set",
            live.name,
            f"the queue {live.queue} {'is gone' if live.queue in gone else 'no longer uses it'}",
            removes=True,
        )
        for live in sets
    )
    stages: tuple[Stage, ...] = ()
    if context.live and gone.isdisjoint(context.live.partitions):
        removal = LocalStage.of(remove_sets, with_vms={live.name: live.queue in gone for live in sets})
        stages = OnController((operations.expect_no_jobs(sorted(gone)),)), removal, afterwards
    yield Work(Phase.AFTER_DELETE, steps, stages, TAGS)


def host_removal(context: PlanContext, survey: Survey) -> Plan:
    """A job that srun or salloc started ends with its login host, and Slurm is not asked which those are."""
    cluster, live = context.cluster, context.live
    own = (item for item in survey.resources if place_of(cluster).owns(item) and not item.get("managedBy"))
    left = [item for item in own if tags_of(item).get(HOST_TAG, cluster.controller) not in cluster.hosts]
    logins = [item for item in left if tags_of(item).get(KIND_TAG) == "login"]
    controllers = dict.fromkeys(tags_of(item)[HOST_TAG] for item in left if item not in logins)
    notes = tuple(
        f"{host} was a controller and may hold data, so its resources in Azure stay until destroy"
        for host in controllers
    )
    if not logins:
        return Plan(notes=notes)
    if not live or live.jobs:
        jobs = tuple(job.id for job in context.known_jobs)
        reason = "the login VM is deleted when there are no jobs, as some may depend on it"
        hosts = dict.fromkeys(tags_of(item)[HOST_TAG] for item in logins)
        return Plan(pending=tuple(Pending(host, jobs, reason) for host in hosts), notes=notes)
    steps, stage = deletion([item["id"] for item in logins], "its login host left the file")
    guard = OnController((operations.expect_no_jobs(at_all=True),))
    return Plan((Work(Phase.TIDY, steps, (guard, stage), TAGS),), notes=notes)
