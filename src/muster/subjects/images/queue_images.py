"""Which image a queue's new VMs boot."""

from muster.render.facts import Facts
from muster.site.model import Cluster, Queue
from muster.slurm.model import Settings
from muster.subjects.images.config import Image, image_key
from muster.subjects.images.declared import LATEST, InGallery, declared_image, in_gallery, is_published
from muster.subjects.images.interfaces import image_cloud
from muster.text import resource_name

KEY = "images"
"""Under it, `Facts.observations` has the survey, and `Facts.subject_state` each queue's image as last applied."""


def full_name(cluster: Cluster, image: Image) -> str:
    """The name of its gallery definition and folder. It has the cluster's name, as it holds that one's settings."""
    return resource_name(cluster.name, image.name)


def stated_image(cluster: Cluster, queue: Queue) -> str:
    """The image's id from config.yml alone, which may end in `latest`."""
    image, pin = declared_image(cluster, queue)
    if image is None:
        return image_key(queue) or ""
    if is_published(cluster, image):
        return InGallery(image_cloud(cluster).definition_id(cluster, image), pin or LATEST).id
    source = in_gallery(image.id or "")
    return InGallery(source.definition, pin).id if source and pin else image.id or ""


def settled_image(cluster: Cluster, queue: Queue, facts: Facts) -> str | None:
    """The version to boot. While there is none, the queue's previous image, or None if it never had one."""
    survey = facts.observations.get(KEY)
    if survey is None or queue.name not in survey.boots:
        return stated_image(cluster, queue)
    return survey.boots[queue.name] or facts.subject_state.get(KEY, {}).get(queue.name) or None


def partition_options(cluster: Cluster, queue: Queue, facts: Facts) -> Settings:
    """A new queue takes jobs, and starts none until it has its image."""
    running = facts.running.partitions.get(queue.name) if facts.running else None
    serves = running is not None and running.options.get("State") != "DOWN"
    return {"State": "DOWN"} if not serves and settled_image(cluster, queue, facts) is None else {}
