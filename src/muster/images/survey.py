"""What the control node found out about a cluster's images."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from muster.images.versions import Version, choose, region_name
from muster.render.images import stated_image
from muster.site.images import InGallery, in_gallery
from muster.site.model import Cluster, Queue

BUILD_KIND = "image-build"
"""The kind tag of what a build makes for its own use."""
Folder = Mapping[str, tuple[bool, bytes]]
"""Each file by its relative path: whether it is executable, and its content."""


@dataclass(frozen=True)
class Survey:
    boots: Mapping[str, str | None] = field(default_factory=dict)
    """For each queue with a gallery image, the version's id. None where there is none to boot."""
    remarks: Mapping[str, str] = field(default_factory=dict)
    """By queue: why that is not the newest version, or why there is none."""
    galleries: Mapping[str, tuple[Version, ...]] = field(default_factory=dict)
    """By the definition's id in lower case. One that could not be read is missing."""
    troubles: Mapping[str, str] = field(default_factory=dict)
    """Why those could not be read."""
    on_disk: Mapping[str, tuple[Version, ...]] = field(default_factory=dict)
    """The local builder's, by the image's name."""
    roles: Mapping[str, Folder] = field(default_factory=dict, repr=False)
    leftovers: tuple[str, ...] = ()
    """The ids of what a build left in Azure."""
    undeclared: tuple[str, ...] = ()
    """The ids of the cluster's definitions that have left the file."""
    referenced: frozenset[str] | None = frozenset()
    """The images of the resource group's VMs and scale sets, in lower case. Read only for pruning; None if unknown."""


def region_of(cluster: Cluster, queue: Queue) -> str:
    config = cluster.config
    if queue.config.backend == "cyclecloud" and config.cyclecloud:
        return region_name(queue.config.cyclecloud.region or config.cyclecloud.region or "")
    return region_name(config.azure.region if config.azure else "")


def gallery_queues(cluster: Cluster) -> list[tuple[Queue, InGallery]]:
    sources = ((queue, in_gallery(stated_image(cluster, queue))) for queue in cluster.cloud_queues)
    return [(queue, source) for queue, source in sources if source]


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
