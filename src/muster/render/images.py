"""Which image a queue's new VMs boot."""

from muster.config.sections.images import Image
from muster.render.azure import debian_image, place_of, section
from muster.render.azure.names import Place
from muster.render.facts import Facts
from muster.site.images import LATEST, InGallery, declared_image, in_gallery, is_published
from muster.site.model import Cluster, Queue
from muster.slurm.model import Settings
from muster.slurm.version import DEFAULT

KEY = "images"
"""In `Facts.extras`, the survey. In the controller's memory, each queue's image as last applied."""
GALLERY = "Microsoft.Compute/galleries"


def full_name(cluster: Cluster, image: Image) -> str:
    """Of its gallery definition and its folder. An image holds its cluster's settings, so clusters share none."""
    return Place("", "", "", cluster.name).name(image.name)


def gallery_id(cluster: Cluster) -> str:
    return f"{place_of(cluster).collection(GALLERY)}/{section(cluster).gallery}"


def definition_id(cluster: Cluster, image: Image) -> str:
    return f"{gallery_id(cluster)}/images/{full_name(cluster, image)}"


def stated_image(cluster: Cluster, queue: Queue) -> str:
    """As far as the file says, so perhaps ending in `latest`."""
    image, pin = declared_image(cluster, queue)
    if image is None:
        return queue.config.image or ""
    if is_published(cluster, image):
        return InGallery(definition_id(cluster, image), pin or LATEST).id
    source = in_gallery(image.id or "")
    return InGallery(source.definition, pin).id if source and pin else image.id or ""


def settled_image(cluster: Cluster, queue: Queue, facts: Facts) -> str | None:
    """A queue whose image has no version to boot keeps what it had. None if it never had one."""
    survey = facts.extras.get(KEY)
    if survey is None or queue.name not in survey.boots:
        return stated_image(cluster, queue)
    return survey.boots[queue.name] or facts.memory.get(KEY, {}).get(queue.name) or None


def queue_image(cluster: Cluster, queue: Queue, facts: Facts) -> str:
    """As the cloud names it. Empty for the backend's default."""
    image = settled_image(cluster, queue, facts)
    if image is None and queue.config.backend == "azure" and queue.vm_size:
        # A scale set cannot be made without one.
        return debian_image(13 if facts.version >= DEFAULT else 12, queue.vm_size.arch)
    return image or ""


def partition_options(cluster: Cluster, queue: Queue, facts: Facts) -> Settings:
    """A new queue takes jobs, and starts none until it has its image."""
    running = facts.running.partitions.get(queue.name) if facts.running else None
    serves = running is not None and running.options.get("State") != "DOWN"
    return {"State": "DOWN"} if not serves and settled_image(cluster, queue, facts) is None else {}
