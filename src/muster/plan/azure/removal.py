"""What Muster made in Azure and the file no longer asks for."""

from collections.abc import Iterator, Sequence

from muster.plan import operations
from muster.plan.azure.destroy import deletion
from muster.plan.azure.sets import ACTIONS, wanted_sets
from muster.plan.azure.survey import LiveSet, Survey
from muster.plan.model import Locally, OnController, Pending, Phase, Plan, Stage, Step, Work
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.azure import place_of
from muster.render.azure.names import HOST_TAG, KIND_TAG, tags_of
from muster.site.model import Cluster

TAGS = ("cloud", "azure")


def stale_sets(cluster: Cluster, survey: Survey) -> list[LiveSet]:
    wanted, keep = wanted_sets(cluster), cluster.config.reconcile.keep
    own = (live for name, live in survey.sets.items() if live.ours and live.queue and name not in wanted)
    return [live for live in own if live.queue not in keep and live.name not in keep]


def waits(live: LiveSet, situation: Situation, transition: Transition) -> str:
    """Why the set cannot go in this run."""
    if live.obstacle:
        return f"the scale set {live.obstacle}"
    if not situation.live and situation.running:
        return "slurmctld does not answer, so the jobs on this scale set are unknown"
    if live.queue not in transition.final.partitions:
        return ""
    declared = situation.desired.partitions.get(live.queue)
    if declared is None:
        return f"the scale set is deleted once the queue {live.queue} is gone"
    if live.members or not set(transition.final.partitions[live.queue].nodes) <= set(declared.nodes):
        return f"the scale set is deleted once the old nodes of {live.queue} have finished their jobs and left"
    return ""


def set_removal(sets: Sequence[LiveSet], situation: Situation, afterwards: Stage) -> Iterator[Work]:
    """Until Slurm is seen to be rid of their queues, it is a forecast."""
    if not sets:
        return
    gone = {live.queue for live in sets} - situation.desired.partitions.keys()
    steps = tuple(
        Step(
            "delete-scale-set",
            live.name,
            f"the queue {live.queue} {'is gone' if live.queue in gone else 'has no use for it'}",
            removes=True,
        )
        for live in sets
    )
    stages: tuple[Stage, ...] = ()
    if situation.live and gone.isdisjoint(situation.live.partitions):
        removal = Locally(f"{ACTIONS}:remove_sets", {"with_vms": {live.name: live.queue in gone for live in sets}})
        stages = OnController((operations.expect_no_jobs(sorted(gone)),)), removal, afterwards
    yield Work(Phase.AFTER_DELETE, steps, stages, TAGS)


def host_removal(situation: Situation, survey: Survey) -> Plan:
    """A job that srun or salloc started ends with its login host, and Slurm is not asked which those are."""
    cluster, live = situation.cluster, situation.live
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
        jobs = tuple(job.id for job in situation.known_jobs)
        reason = "the login VM is deleted when there are no jobs, as some may depend on it"
        hosts = dict.fromkeys(tags_of(item)[HOST_TAG] for item in logins)
        return Plan(pending=tuple(Pending(host, jobs, reason) for host in hosts), notes=notes)
    steps, stage = deletion([item["id"] for item in logins], "its login host left the file")
    guard = OnController((operations.expect_no_jobs(at_all=True),))
    return Plan((Work(Phase.TIDY, steps, (guard, stage), TAGS),), notes=notes)
