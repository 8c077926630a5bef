"""What `images:` and a queue's `image` mean, with their defaults settled."""

import re
from typing import NamedTuple

from muster.site.model import Cluster, Queue
from muster.subjects.images.config import Image, image_key, images_of
from muster.subjects.images.interfaces import image_cloud

LATEST = "latest"
VERSION = re.compile(r"\d{1,10}\.\d{1,10}\.\d{1,10}")
LOCAL_BASES = ("debian-12", "debian-13")
CLOUD_BASES = (*LOCAL_BASES, "ubuntu-24.04")
_GALLERY_ID = re.compile(
    r"(/subscriptions/[\w-]+/resourceGroups/[\w().-]+/providers/Microsoft\.Compute/galleries/[\w.]+/images/[\w.-]+)"
    r"(?:/versions/([\w.]+))?/?",
    re.IGNORECASE,
)


class InGallery(NamedTuple):
    definition: str
    version: str = LATEST

    @property
    def id(self) -> str:
        return f"{self.definition}/versions/{self.version}"


def in_gallery(image_id: str) -> InGallery | None:
    found = _GALLERY_ID.fullmatch(image_id)
    return InGallery(found[1], (found[2] or LATEST).lower()) if found else None


def declared_image(cluster: Cluster, queue: Queue) -> tuple[Image | None, str]:
    """The entry that a queue names, and the version that it pins, if any."""
    name, _, pin = (image_key(queue) or "").partition("@")
    image = next((image for image in images_of(cluster) if image.name == name), None)
    return image, "" if pin == LATEST else pin


def builder_of(cluster: Cluster, image: Image) -> str:
    cloud = image_cloud(cluster)
    return image.builder or (cloud.name if cloud.has_gallery(cluster) and not image.upload else "local")


def is_published(cluster: Cluster, image: Image) -> bool:
    """Whether Muster puts its versions in the gallery."""
    return image.kind == "node" and (image.upload or builder_of(cluster, image) != "local")


def node_images(cluster: Cluster) -> tuple[Image, ...]:
    """Those that the cluster builds. Of the main cluster's, an additional one builds only what its queues boot."""
    inherited = {image.name for image in images_of(cluster.main)} if cluster.main else set()
    unused = inherited - {(image_key(queue) or "").partition("@")[0] for queue in cluster.cloud_queues}
    return tuple(image for image in images_of(cluster) if image.kind == "node" and image.name not in unused)
