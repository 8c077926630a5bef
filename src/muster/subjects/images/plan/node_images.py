"""Which node images have to be built or uploaded, and which versions may go."""

from collections.abc import Iterator

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import LocalStage, OnController, Phase, Plan, Stage, Step, Work, combine
from muster.subjects.images import stages
from muster.subjects.images.config import Image
from muster.subjects.images.declared import InGallery, builder_of, is_published, node_images
from muster.subjects.images.fingerprint import difference
from muster.subjects.images.interfaces import ImageCloud, image_cloud
from muster.subjects.images.plan.rollout import TAGS, in_use, is_requested, survey_of
from muster.subjects.images.queue_images import full_name
from muster.subjects.images.recipe import obstacle, recipe
from muster.subjects.images.survey import Survey
from muster.subjects.images.versions import Version, newest_built, surplus
from muster.text import name_of


def plan(context: PlanContext) -> Plan:
    survey = survey_of(context)
    builds = combine(_build(context, survey, image) for image in node_images(context.cluster))
    # Which versions are old shows once the new ones are there.
    pruning = () if builds.work else tuple(_pruning(context, survey))
    return combine(
        [Plan(tuple(_sweeping(context, survey))), builds, Plan(pruning, faults=tuple(survey.troubles.values()))]
    )


def _holding_lock(context: PlanContext, image: Image, call: LocalStage) -> tuple[Stage, ...]:
    """The builder ends within the image's timeout, so the lock cannot lapse under it."""
    hold = [OnController((operations.hold_lock(image.timeout),))] if context.observed.controller else []
    return *hold, call


def _reason(newest: Version | None, wanted: str) -> str:
    if newest is None:
        return "it has no version yet"
    return "" if newest.fingerprint == wanted else f"since {newest.name}, {difference(newest.fingerprint, wanted)}"


def _build(context: PlanContext, survey: Survey, image: Image) -> Plan:
    cluster, cloud = context.cluster, image_cloud(context.cluster)
    published = (
        survey.galleries.get(cloud.definition_id(cluster, image).lower()) if is_published(cluster, image) else ()
    )
    if published is None:
        return Plan()
    controller = context.facts.version if context.observed.controller else None
    wanted = recipe(cluster, image, context.facts, context.desired.cgroup, controller)
    in_gallery, on_disk = newest_built(published), newest_built(survey.on_disk.get(image.name, ()))
    reason = _reason(in_gallery if is_published(cluster, image) else on_disk, wanted.fingerprint)
    requested = is_requested(context, image.name)
    if requested and not reason:
        reason = "--rebuild asks for it"
    upload = Step("upload-image", image.name, "publishes it in the gallery")
    is_ahead = on_disk and on_disk.fingerprint == wanted.fingerprint and newest_built([*published, on_disk]) is on_disk
    if image.upload and on_disk and is_ahead and not requested:
        call = LocalStage.of(cloud.upload, image=image, version=on_disk)
        return Plan((Work(Phase.IMAGES, (upload,), _holding_lock(context, image, call), TAGS),))
    if not reason:
        return Plan()
    if refusal := obstacle(cluster, image, controller):
        return Plan(errors=(f"the image {image.name} is not built: {refusal}",))
    build = stages.build_locally if builder_of(cluster, image) == "local" else cloud.build
    call = LocalStage.of(build, recipe=wanted, taken=published)
    work = Work(Phase.IMAGES, (Step("build-image", image.name, reason),), _holding_lock(context, image, call), TAGS)
    return Plan((work, *([Work(Phase.IMAGES, (upload,), (), TAGS)] if image.upload else [])))


def _own_definitions(context: PlanContext, survey: Survey) -> dict[str, Image | None]:
    """None for one that has left the file."""
    cluster, cloud = context.cluster, image_cloud(context.cluster)
    declared = {
        cloud.definition_id(cluster, one).lower(): one for one in node_images(cluster) if is_published(cluster, one)
    }
    return {**declared, **dict.fromkeys(survey.undeclared)}


def _sweeping(context: PlanContext, survey: Survey) -> Iterator[Work]:
    untested = [
        InGallery(definition, version.name).id
        for definition in _own_definitions(context, survey)
        for version in survey.galleries.get(definition, ())
        if version.fingerprint and not version.is_whole
    ]
    if ids := [*survey.leftovers, *untested]:
        steps = tuple(Step("remove-build", name_of(one), "was left by a build that did not end") for one in ids)
        yield Work(Phase.IMAGES, steps, (LocalStage.of(image_cloud(context.cluster).delete, ids=ids),), TAGS)


def _pruned(name: str, version: Version, reason: str) -> Step:
    return Step("prune-image", f"{name}@{version.name}", reason, removes=True)


def _pruning(context: PlanContext, survey: Survey) -> Iterator[Work]:
    cluster, used = context.cluster, in_use(context)

    def used_of(definition_name: str) -> set[str]:
        return {one.version for one in used or () if name_of(one.definition) == definition_name}

    for image in node_images(cluster):
        versions = survey.on_disk.get(image.name, ()) if used is not None or not image.upload else ()
        old = surplus(versions, image.keep, used_of(full_name(cluster, image)))
        if steps := tuple(_pruned(image.name, one, f"{image.keep} newer are on this machine") for one in old):
            call = LocalStage.of(stages.remove_from_disk, image=image, versions=[one.name for one in old])
            yield Work(Phase.IMAGES, steps, (call,), TAGS)
    for definition, declared in _own_definitions(context, survey).items():
        if used is not None and definition in survey.galleries:
            yield from _gallery_pruning(
                image_cloud(cluster), definition, declared, survey.galleries[definition], used_of(name_of(definition))
            )


def _gallery_pruning(
    cloud: ImageCloud, definition: str, image: Image | None, versions: tuple[Version, ...], used: set[str]
) -> Iterator[Work]:
    name = image.name if image else name_of(definition)
    reason = f"the gallery has {image.keep} newer, and nothing uses it" if image else "its image has left the file"
    old = surplus(versions, image.keep if image else 0, used)
    steps = [_pruned(name, version, reason) for version in old]
    ids = [InGallery(definition, version.name).id for version in old]
    if image is None and len(old) == len(versions):
        steps.append(Step("delete-image", name, "has left the file", removes=True))
        ids.append(definition)
    if steps:
        yield Work(Phase.IMAGES, tuple(steps), (LocalStage.of(cloud.delete, ids=ids),), TAGS)
