"""Which version each queue boots, and how far its nodes have followed. The autoscaler replaces them."""

from collections.abc import Iterator, Mapping

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import OnController, Pending, Phase, Plan, Step, Work
from muster.slurm.hostlist import fold
from muster.subjects.images.declared import LATEST, InGallery, declared_image, in_gallery
from muster.subjects.images.interfaces import BootsImages, RunningImages, image_cloud
from muster.subjects.images.queue_images import KEY, settled_image
from muster.subjects.images.survey import Survey, gallery_queues
from muster.text import name_of

TAGS = ("images",)


def survey_of(context: PlanContext) -> Survey:
    return context.observed.observations.get(KEY) or Survey()


def is_requested(context: PlanContext, name: str) -> bool:
    """By --rebuild, and not built yet in this run."""
    asked = not {name, "all"}.isdisjoint(context.options.names("rebuild"))
    return asked and not any(step.action == "build-image" and step.target == name for step in context.done)


def _short(image: str) -> str:
    source = in_gallery(image)
    return f"{name_of(source.definition)} {source.version}" if source else name_of(image)


def _applied(context: PlanContext) -> Mapping[str, str]:
    return context.state.subject_state.get(KEY) or {}


def _running_images(context: PlanContext) -> RunningImages:
    answers = [subject.running_images(context) for subject in context.cluster.registry.providing(BootsImages)]
    by_queue = {queue: images for answer in answers for queue, images in answer.by_queue.items()}
    return RunningImages(by_queue, all(answer.is_complete for answer in answers))


def in_use(context: PlanContext) -> set[InGallery] | None:
    """The versions that VMs run or may be started from, in lower case. None if that is not known for sure."""
    survey, vms = survey_of(context), _running_images(context)
    if not context.observed.controller or survey.referenced is None or not vms.is_complete:
        return None
    pinned = (source.id for _, source in gallery_queues(context.cluster))
    running = (image for images in vms.by_queue.values() for image in images.values())
    ids = *survey.boots.values(), *_applied(context).values(), *pinned, *survey.referenced, *running
    return {source for image in ids if (source := in_gallery((image or "").lower()))}


def rollouts(context: PlanContext) -> Iterator[Pending]:
    boots, vms = survey_of(context).boots, _running_images(context).by_queue
    jobs = context.known_jobs
    for queue, image in _applied(context).items():
        nodes = vms.get(queue, {})
        if in_gallery(image) and (old := {node for node, own in nodes.items() if own.lower() != image.lower()}):
            reason = (
                f"boots {_short(image)}: {len(nodes) - len(old)} of its {len(nodes)} running nodes have it; "
                f"{fold(old)} will be replaced as jobs end"
            )
            yield Pending(queue, tuple(job.id for job in jobs if old.intersection(job.nodes)), reason)
        if (newer := boots.get(queue)) and newer.lower() != image.lower():
            yield Pending(queue, (), f"boots {_short(image)}; the next apply moves it to {_short(newer)}")


def plan(context: PlanContext, building: frozenset[str]) -> Plan:
    """`building` are the images that this run has yet to build or upload."""
    cluster, survey, applied = context.cluster, survey_of(context), _applied(context)
    settled = {queue.name: settled_image(cluster, queue, context.facts) for queue in cluster.cloud_queues}
    # A queue that is draining may still start nodes.
    draining = context.running.partitions.keys() - settled.keys() if context.running else set()
    wanted = {name: image for name, image in settled.items() if image}
    wanted |= {name: applied[name] for name in draining.intersection(applied)}
    steps = [
        Step("use-image", name, f"new nodes boot {_short(image)}{_instead_of(applied.get(name))}")
        for name, image in wanted.items()
        if image != applied.get(name)
    ] or [Step("record", KEY, "which image each queue boots")]
    record = OnController((operations.remember(KEY, wanted or None),))
    work = [Work(Phase.HOSTS, tuple(steps), (record,), (*TAGS, "cloud"))] if wanted != applied else []
    cloud = image_cloud(cluster)
    notes: list[str] = []
    faults: list[str] = []
    for queue, source in gallery_queues(cluster):
        image, pin = declared_image(cluster, queue)
        stays = f"stays on {_short(wanted[queue.name])}" if queue.name in wanted else "starts no job"
        if image and image.name in building and not pin:
            step = Step("use-image", queue.name, f"new nodes boot the new version of {image.name}")
            work.append(Work(Phase.IMAGES, (step,), (), TAGS))
        elif remark := survey.remarks.get(queue.name):
            said = f"the queue {queue.name} {stays}. Of its image {name_of(source.definition)}, {remark}"
            (notes if survey.boots[queue.name] else faults).append(said)
        elif not cloud.is_set_up(cluster) and source.version == LATEST:
            notes.append(
                f"the queue {queue.name} is given `latest` as it stands; resolving that takes an {cloud.name}: section"
            )
    notes += [f"the queue {one.target} {one.reason}" for one in rollouts(context) if one.jobs]
    return Plan(tuple(work), notes=tuple(notes), faults=tuple(faults))


def _instead_of(image: str | None) -> str:
    return f" in place of {_short(image)}; idle ones are replaced, busy ones as their jobs end" if image else ""
