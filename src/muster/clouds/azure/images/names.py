"""Where a gallery has each image."""

from muster.clouds.azure.settings import place_of, section
from muster.clouds.provider import provider_of
from muster.site.model import Cluster, Queue
from muster.subjects.images.config import Image
from muster.subjects.images.queue_images import full_name
from muster.subjects.images.versions import region_name

GALLERY = "Microsoft.Compute/galleries"
BUILD_KIND = "image-build"
"""The kind tag of what a build makes for its own use."""


def gallery_id(cluster: Cluster) -> str:
    return f"{place_of(cluster).collection(GALLERY)}/{section(cluster).gallery}"


def definition_id(cluster: Cluster, image: Image) -> str:
    return f"{gallery_id(cluster)}/images/{full_name(cluster, image)}"


def region_of(cluster: Cluster, queue: Queue) -> str:
    """Another cloud's queue may boot from the gallery too."""
    return region_name(provider_of(cluster, queue.config.backend).region(cluster, queue))
