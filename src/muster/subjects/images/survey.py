"""What the control node found out about a cluster's images."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from muster.site.model import Cluster, Queue
from muster.subjects.images.declared import InGallery, in_gallery
from muster.subjects.images.queue_images import stated_image
from muster.subjects.images.versions import Version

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
    """The ids of what a build left in the cloud."""
    undeclared: tuple[str, ...] = ()
    """The ids of the cluster's definitions that have left the file."""
    referenced: frozenset[str] | None = frozenset()
    """The images of the resource group's VMs and scale sets, in lower case. Read only for pruning; None if unknown."""


def gallery_queues(cluster: Cluster) -> list[tuple[Queue, InGallery]]:
    sources = ((queue, in_gallery(stated_image(cluster, queue))) for queue in cluster.cloud_queues)
    return [(queue, source) for queue, source in sources if source]
