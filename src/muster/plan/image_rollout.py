"""Which version each queue boots, and how far its nodes have followed. The autoscaler replaces them."""

from collections.abc import Iterator, Mapping

from muster.images.survey import Survey, gallery_queues
from muster.plan import operations
from muster.plan.autoscaler import autoscaler_status
from muster.plan.model import OnController, Pending, Phase, Plan, Step, Work
from muster.plan.situation import Situation
from muster.render.azure.names import name_of
from muster.render.images import KEY, settled_image
from muster.render.roles.cloud import backends
from muster.site.images import LATEST, InGallery, declared_image, in_gallery
from muster.slurm.hostlist import fold

TAGS = ("images",)


def survey_of(situation: Situation) -> Survey:
    return situation.observed.extras.get(KEY) or Survey()


def is_requested(situation: Situation, name: str) -> bool:
    """By --rebuild, and not built yet in this run."""
    asked = not {name, "all"}.isdisjoint(situation.options.names("rebuild"))
    return asked and not any(step.action == "build-image" and step.target == name for step in situation.done)


def _short(image: str) -> str:
    source = in_gallery(image)
    return f"{name_of(source.definition)} {source.version}" if source else name_of(image)


def _applied(situation: Situation) -> Mapping[str, str]:
    return situation.state.memory.get(KEY) or {}


def in_use(situation: Situation) -> set[InGallery] | None:
    """The versions that VMs run or may be started from, in lower case. None if that is not known for sure."""
    survey, status = survey_of(situation), autoscaler_status(situation)
    has_heard = status.get("settled") and not status["faults"]
    if not situation.observed.controller or survey.referenced is None:
        return None
    if backends(situation.cluster, situation.facts) and not has_heard:
        return None
    pinned = (source.id for _, source in gallery_queues(situation.cluster))
    running = (image for images in status.get("images", {}).values() for image in images.values())
    ids = *survey.boots.values(), *_applied(situation).values(), *pinned, *survey.referenced, *running
    return {source for image in ids if (source := in_gallery((image or "").lower()))}


def rollouts(situation: Situation) -> Iterator[Pending]:
    boots, vms = survey_of(situation).boots, autoscaler_status(situation).get("images", {})
    jobs = situation.known_jobs
    for queue, image in _applied(situation).items():
        nodes = vms.get(queue, {})
        if in_gallery(image) and (old := {node for node, own in nodes.items() if own.lower() != image.lower()}):
            reason = (
                f"boots {_short(image)}: {len(nodes) - len(old)} of its {len(nodes)} running nodes have it; "
                f"{fold(old)} will be replaced as jobs end"
            )
            yield Pending(queue, tuple(job.id for job in jobs if old.intersection(job.nodes)), reason)
        if (newer := boots.get(queue)) and newer.lower() != image.lower():
            yield Pending(queue, (), f"boots {_short(image)}; the next apply moves it to {_short(newer)}")


def plan(situation: Situation, building: frozenset[str]) -> Plan:
    """`building` are the images that this run has yet to build or upload."""
    cluster, survey, applied = situation.cluster, survey_of(situation), _applied(situation)
    settled = {queue.name: settled_image(cluster, queue, situation.facts) for queue in cluster.cloud_queues}
    # A queue that is draining may still start nodes.
    draining = situation.running.partitions.keys() - settled.keys() if situation.running else set()
    wanted = {name: image for name, image in settled.items() if image}
    wanted |= {name: applied[name] for name in draining.intersection(applied)}
    steps = [
        Step("use-image", name, f"new nodes boot {_short(image)}{_instead_of(applied.get(name))}")
        for name, image in wanted.items()
        if image != applied.get(name)
    ] or [Step("record", KEY, "which image each queue boots")]
    record = OnController((operations.remember(KEY, wanted or None),))
    work = [Work(Phase.HOSTS, tuple(steps), (record,), (*TAGS, "cloud"))] if wanted != applied else []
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
        elif not cluster.config.azure and source.version == LATEST:
            notes.append(
                f"the queue {queue.name} is given `latest` as it stands; resolving that takes an azure: section"
            )
    notes += [f"the queue {one.target} {one.reason}" for one in rollouts(situation) if one.jobs]
    return Plan(tuple(work), notes=tuple(notes), faults=tuple(faults))


def _instead_of(image: str | None) -> str:
    return f" in place of {_short(image)}; idle ones are replaced, busy ones as their jobs end" if image else ""
