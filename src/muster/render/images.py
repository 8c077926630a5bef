"""Which image a queue's new VMs boot."""

from muster.config.sections.images import Image
from muster.render.azure import place_of, section, stock_image
from muster.render.azure.names import Place
from muster.render.facts import Facts
from muster.site.images import LATEST, InGallery, declared_image, in_gallery, is_published
from muster.site.model import Cluster, Queue
from muster.slurm.model import Settings

KEY = "images"
"""Under it, `Facts.extras` has the survey of images, and `Facts.memory` each queue's image as last applied."""
GALLERY = "Microsoft.Compute/galleries"


def full_name(cluster: Cluster, image: Image) -> str:
    """The name of its gallery definition and folder. It has the cluster's name, as it holds that one's settings."""
    return Place("", "", "", cluster.name).name(image.name)


def gallery_id(cluster: Cluster) -> str:
    return f"{place_of(cluster).collection(GALLERY)}/{section(cluster).gallery}"


def definition_id(cluster: Cluster, image: Image) -> str:
    return f"{gallery_id(cluster)}/images/{full_name(cluster, image)}"


def stated_image(cluster: Cluster, queue: Queue) -> str:
    """The image's id from config.yml alone, which may end in `latest`."""
    image, pin = declared_image(cluster, queue)
    if image is None:
        return queue.config.image or ""
    if is_published(cluster, image):
        return InGallery(definition_id(cluster, image), pin or LATEST).id
    source = in_gallery(image.id or "")
    return InGallery(source.definition, pin).id if source and pin else image.id or ""


def settled_image(cluster: Cluster, queue: Queue, facts: Facts) -> str | None:
    """The version to boot. While there is none, the queue's previous image, or None if it never had one."""
    survey = facts.extras.get(KEY)
    if survey is None or queue.name not in survey.boots:
        return stated_image(cluster, queue)
    return survey.boots[queue.name] or facts.memory.get(KEY, {}).get(queue.name) or None


def queue_image(cluster: Cluster, queue: Queue, facts: Facts) -> str:
    """As the cloud names it. Empty for the backend's default."""
    image = settled_image(cluster, queue, facts)
    if image is None and queue.config.backend == "azure" and queue.vm_size:
        # A scale set cannot be made without one.
        return stock_image(facts.version, queue.vm_size.arch)
    return image or ""


def partition_options(cluster: Cluster, queue: Queue, facts: Facts) -> Settings:
    """A new queue takes jobs, and starts none until it has its image."""
    running = facts.running.partitions.get(queue.name) if facts.running else None
    serves = running is not None and running.options.get("State") != "DOWN"
    return {"State": "DOWN"} if not serves and settled_image(cluster, queue, facts) is None else {}
