"""What Azure needs in order to build and publish an image."""

import re
from collections.abc import Iterator

from muster.clouds.azure.config import azure_of, azure_options
from muster.clouds.azure.names import is_azure_image
from muster.config.problems import KeyPath, Problem
from muster.site.model import Cluster
from muster.subjects.images.config import Image, images_of
from muster.subjects.images.declared import builder_of, is_published


def check(cluster: Cluster) -> Iterator[Problem]:
    for index, image in enumerate(images_of(cluster)):
        if is_published(cluster, image):
            yield from _published(cluster, image, ("images", index))


def _published(cluster: Cluster, image: Image, path: KeyPath) -> Iterator[Problem]:
    azure = azure_of(cluster)
    if not azure or not azure.gallery:
        yield Problem(path, "needs a gallery to be published in; set azure.gallery")
        return
    if not re.fullmatch(r"[A-Za-z0-9]([\w.]*[A-Za-z0-9])?", azure.gallery):
        yield Problem(("azure", "gallery"), "Azure allows only letters, digits, dots and _ here; remove the rest")
    if builder_of(cluster, image) != "azure":
        return
    if not (azure.subnet or azure.bootstrap or any(azure_options(queue).subnet for queue in cluster.cloud_queues)):
        yield Problem(("azure", "subnet"), f"required, for the VM that builds {image.name}; name a subnet")
    if image.source and not is_azure_image(image.source):
        yield Problem((*path, "source"), "use an image's id, or publisher:offer:sku:version")
