"""Reading galleries for a plan. What cannot be read is noted in the survey, and does not end the run."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from azure.core.exceptions import ResourceNotFoundError

from muster.clouds.azure.api import observe, scale_sets
from muster.clouds.azure.api.arm import Arm, side_by_side
from muster.clouds.azure.api.errors import explained
from muster.clouds.azure.api.session import open_arm
from muster.clouds.azure.images.names import BUILD_KIND, GALLERY, definition_id, gallery_id, region_of
from muster.clouds.azure.images.versions import read_version
from muster.clouds.azure.names import KIND_TAG, VM, Json, api_version, tags_of, type_of
from muster.clouds.azure.settings import section
from muster.clouds.protocol import CloudError
from muster.plan.local import LocalContext
from muster.site.model import Cluster
from muster.subjects.images.declared import LATEST, InGallery, is_published, node_images
from muster.subjects.images.survey import Survey, gallery_queues
from muster.subjects.images.versions import Version, choose, newest_first, surplus
from muster.text import name_of


def surveyed(context: LocalContext, survey: Survey) -> Survey:
    cluster, arm = context.cluster, open_arm(context)
    published = (image for image in node_images(cluster) if is_published(cluster, image))
    keeps = {definition_id(cluster, image).lower(): image.keep for image in published}
    needs: dict[str, list[tuple[str, str]]] = {definition: [] for definition in keeps}
    for queue, source in gallery_queues(cluster):
        needs.setdefault(source.definition.lower(), []).append((source.version, region_of(cluster, queue)))
    galleries: dict[str, tuple[Version, ...]] = {}
    troubles = {}

    def read(definition: str) -> None:
        try:
            with explained(f"read the image {name_of(definition)}"):
                galleries[definition] = _versions(arm, definition, needs.get(definition, ()))
        except CloudError as error:
            troubles[definition] = str(error)

    if section(cluster).gallery and context.options.playbook != "status":
        try:
            survey = _with_own_resources(arm, survey, gallery_id(cluster), keeps)
        except CloudError as error:
            troubles[gallery_id(cluster).lower()] = str(error)
    side_by_side(read, [*needs, *survey.undeclared])
    keeps |= dict.fromkeys(survey.undeclared, 0)
    if any(surplus(galleries.get(definition, ()), keep, ()) for definition, keep in keeps.items()):
        try:
            with explained("find out which images are in use"):
                survey = replace(survey, referenced=frozenset(_referenced(arm)))
        except CloudError as error:
            survey = replace(survey, referenced=None)
            troubles[arm.place.id] = str(error)
    boots, remarks = resolve(cluster, galleries)
    return replace(survey, galleries=galleries, troubles=troubles, boots=boots, remarks=remarks)


def _versions(arm: Arm, definition: str, needs: Iterable[tuple[str, str]]) -> tuple[Version, ...]:
    """Each need is a version or `latest`, and a region.

    A version's state of replication costs a request, so it is read only until each need has a version to boot.
    """
    try:
        listed = {body["name"]: read_version(body) for body in arm.listing(f"{definition}/versions")}
    except ResourceNotFoundError:
        return ()
    asked = set()
    for wanted, region in needs:
        for version in newest_first(listed.values()):
            if version.name == wanted or (wanted == LATEST and version.is_offered(region)):
                if version.name not in asked:
                    path = f"{definition}/versions/{version.name}?api-version={api_version(definition)}"
                    listed[version.name] = read_version(arm.fetch(f"{path}&$expand=ReplicationStatus"))
                    asked.add(version.name)
                if not listed[version.name].obstacle(region):
                    break
    return tuple(listed.values())


def _with_own_resources(arm: Arm, survey: Survey, gallery: str, declared: Collection[str]) -> Survey:
    own: list[Json] = []
    with explained(f"read the resource group {arm.place.group}"), suppress(ResourceNotFoundError):
        own = [item for item in observe.resources(arm) if arm.place.owns(item)]
    # VMs first: a network interface cannot be deleted before its VM.
    own.sort(key=lambda item: type_of(item["id"]).lower() != VM.lower())
    leftovers = (item for item in own if tags_of(item).get(KIND_TAG) == BUILD_KIND and not item.get("managedBy"))
    definitions = (item["id"].lower() for item in own if type_of(item["id"]).lower() == f"{GALLERY}/images".lower())
    return replace(
        survey,
        leftovers=tuple(item["id"] for item in leftovers),
        undeclared=tuple(one for one in definitions if one.startswith(f"{gallery.lower()}/") and one not in declared),
    )


def _referenced(arm: Arm) -> Iterator[str]:
    profiles = [vm["properties"] for vm in arm.listing(arm.place.collection(VM))]
    for scale_set in filter(scale_sets.is_uniform, scale_sets.all_sets(arm).values()):
        profiles += [vm["properties"] for vm in scale_sets.members(arm, scale_set)]
        # The model of one of Muster's own sets does not count: it is brought up to date whenever the set grows.
        if not arm.place.owns(scale_set):
            profiles.append(scale_set["properties"].get("virtualMachineProfile", {}))
    for reference in map(scale_sets.image_reference, profiles):
        image, exact = reference.get("id", "").lower(), reference.get("exactVersion")
        yield InGallery(image.partition("/versions/")[0], exact).id if exact else image


def resolve(
    cluster: Cluster, galleries: Mapping[str, tuple[Version, ...]]
) -> tuple[dict[str, str | None], dict[str, str]]:
    """`Survey.boots` and `Survey.remarks`. A pinned version needs no gallery that can be read."""
    boots: dict[str, str | None] = {}
    remarks = {}
    for queue, source in gallery_queues(cluster):
        versions = galleries.get(source.definition.lower())
        if versions is None:
            boots[queue.name] = None if source == InGallery(source.definition) else source.id
            continue
        version, remark = choose(versions, source.version, region_of(cluster, queue))
        boots[queue.name] = InGallery(source.definition, version).id if version else None
        if remark:
            remarks[queue.name] = remark
    return boots, remarks
