"""Reading galleries, and publishing and removing versions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from azure.core.exceptions import HttpResponseError, ResourceNotFoundError
from azure.core.polling import LROPoller

from muster.backends.azure import scale_sets
from muster.backends.azure.arm import REPEATABLE, Arm, finish, side_by_side
from muster.backends.azure.errors import explained
from muster.backends.azure.session import open_arm
from muster.backends.context import Context
from muster.backends.protocol import CloudError
from muster.builders.journal import Journal
from muster.config.sections.images import Image
from muster.images import bodies
from muster.images.survey import BUILD_KIND, Survey, gallery_queues, region_of
from muster.images.versions import Version, newest_first, surplus
from muster.render.azure import section
from muster.render.azure.names import KIND_TAG, VM, Json, api_version, name_of, tags_of, type_of
from muster.render.images import GALLERY, definition_id, full_name, gallery_id
from muster.site.images import LATEST, InGallery, is_published, node_images


def read_versions(arm: Arm, definition: str, needs: Iterable[tuple[str, str]] = ()) -> tuple[Version, ...]:
    """With the state of replication as far down the list as each need, a version or `latest` in a region, takes."""
    try:
        listed = {body["name"]: Version.from_gallery(body) for body in arm.listing(f"{definition}/versions")}
    except ResourceNotFoundError:
        return ()
    asked = set()
    for wanted, region in needs:
        for version in newest_first(listed.values()):
            if version.name == wanted or (wanted == LATEST and version.is_offered(region)):
                if version.name not in asked:
                    path = f"{definition}/versions/{version.name}?api-version={api_version(definition)}"
                    listed[version.name] = Version.from_gallery(arm.fetch(f"{path}&$expand=ReplicationStatus"))
                    asked.add(version.name)
                if not listed[version.name].obstacle(region):
                    break
    return tuple(listed.values())


def surveyed(context: Context, survey: Survey) -> Survey:
    cluster, arm = context.cluster, open_arm(context)
    keeps = {
        definition_id(cluster, one).lower(): one.keep for one in node_images(cluster) if is_published(cluster, one)
    }
    needs: dict[str, list[tuple[str, str]]] = {definition: [] for definition in keeps}
    for queue, source in gallery_queues(cluster):
        needs.setdefault(source.definition.lower(), []).append((source.version, region_of(cluster, queue)))
    galleries: dict[str, tuple[Version, ...]] = {}
    troubles = {}

    def read(definition: str) -> None:
        try:
            with explained(f"read the image {name_of(definition)}"):
                galleries[definition] = read_versions(arm, definition, needs.get(definition, ()))
        except CloudError as error:
            troubles[definition] = str(error)

    if section(cluster).gallery and context.options.job != "status":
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
            survey, troubles[arm.place.id] = replace(survey, referenced=None), str(error)
    return replace(survey, galleries=galleries, troubles=troubles)


def _with_own_resources(arm: Arm, survey: Survey, gallery: str, declared: Mapping[str, int]) -> Survey:
    own: list[Json] = []
    with explained(f"read the resource group {arm.place.group}"), suppress(ResourceNotFoundError):
        own = [item for item in arm.listing(f"{arm.place.id}/resources") if arm.place.owns(item)]
    # An interface cannot go before its VM.
    own.sort(key=lambda item: type_of(item["id"]).lower() != VM.lower())
    leftovers = (item for item in own if tags_of(item).get(KIND_TAG) == BUILD_KIND and not item.get("managedBy"))
    definitions = (item["id"].lower() for item in own if type_of(item["id"]).lower() == f"{GALLERY}/images".lower())
    return replace(
        survey,
        leftovers=tuple(item["id"] for item in leftovers),
        undeclared=tuple(one for one in definitions if one.startswith(f"{gallery.lower()}/") and one not in declared),
    )


def _referenced(arm: Arm) -> Iterator[str]:
    profiles = [vm.as_dict()["properties"] for vm in arm.compute.virtual_machines.list(arm.place.group)]
    for scale_set in filter(scale_sets.is_uniform, scale_sets.all_sets(arm).values()):
        profiles += [vm["properties"] for vm in scale_sets.members(arm, scale_set)]
        # The model of one of Muster's sets is brought up to date whenever it grows.
        profiles += [] if arm.place.owns(scale_set) else [scale_set["properties"].get("virtualMachineProfile", {})]
    for profile in profiles:
        reference = profile.get("storageProfile", {}).get("imageReference", {})
        image, exact = reference.get("id", "").lower(), reference.get("exactVersion")
        yield InGallery(image.partition("/versions/")[0], exact).id if exact else image


def awaited(log: Journal, poller: LROPoller[Any]) -> Any:
    def has_ended(seconds: float) -> bool:
        poller.wait(seconds)
        return poller.done()

    log.wait(has_ended)
    return poller.result()


class Publication:
    """A new version. It is kept out of `latest` until it is released."""

    def __init__(self, context: Context, arm: Arm, image: Image, version: str, fingerprint: str) -> None:
        self._cluster, self._arm, self._image, self._fingerprint = context.cluster, arm, image, fingerprint
        self._names = arm.place.group, section(self._cluster).gallery or "", full_name(self._cluster, image), version
        self.id = InGallery(definition_id(self._cluster, image), version).id

    def prepare(self) -> None:
        cluster, compute = self._cluster, self._arm.compute
        if not self._arm.read(gallery_id(cluster)):
            body: Any = bodies.gallery(cluster)
            finish(compute.galleries.begin_create_or_update(*self._names[:2], body), self._names[1])
        if not (definition := self._arm.read(definition_id(cluster, self._image))):
            body = bodies.definition(cluster, self._image)
            finish(compute.gallery_images.begin_create_or_update(*self._names[:3], body), self._names[2])
        elif not self._arm.place.owns(definition):
            raise CloudError(f"the gallery has an image {self._names[2]} without this cluster's tag; rename the image")

    def create(self, log: Journal, storage: Json) -> None:
        body: Any = bodies.candidate(self._cluster, self._image, self._fingerprint, storage)
        awaited(log, self._arm.compute.gallery_image_versions.begin_create_or_update(*self._names, body))

    def release(self, log: Journal) -> None:
        body: Any = bodies.released(self._cluster, self._image, self._fingerprint)
        awaited(log, self._arm.compute.gallery_image_versions.begin_update(*self._names, body, **REPEATABLE))


def remove(arm: Arm, ids: Sequence[str]) -> None:
    """In the order given, and a disk only once it is no longer open for upload."""
    for resource in ids:
        with explained(f"delete {name_of(resource)}"):
            found = arm.read(resource) if type_of(resource).lower() == "microsoft.compute/disks" else None
            if found and found["properties"].get("diskState") == "ActiveUpload":
                # Azure closes the disk, and then finds half a VHD.
                with suppress(HttpResponseError):
                    finish(arm.compute.disks.begin_revoke_access(arm.place.group, name_of(resource)), resource)
            arm.delete(resource)


def delete(context: Context, ids: Sequence[str]) -> None:
    remove(open_arm(context), ids)


@contextmanager
def cleaned_up(arm: Arm, log: Journal) -> Iterator[list[str]]:
    """What is in the list at the end is deleted, last first. What cannot be is left to the next run."""
    ids: list[str] = []
    try:
        with explained("do that"):
            yield ids
    finally:
        for resource in reversed(ids):
            try:
                remove(arm, [resource])
            except CloudError as error:
                log.write(f"{error}\n")
