"""`images`: build what is out of date, and leave the queues as they are."""

from collections.abc import Iterator

from muster.config.problems import suggestion
from muster.plan import image_rollout, node_images, sif_images
from muster.plan.model import Plan, combine
from muster.plan.situation import Situation
from muster.site import images


def builds(situation: Situation) -> Plan:
    own = Plan(tuple(sif_images.builds(situation)), errors=tuple(_unknown_requests(situation)))
    return combine([node_images.plan(situation), own])


def plan(situation: Situation) -> Plan:
    cluster, known = situation.cluster, situation.observed.controller is not None
    has_work = images.node_images(cluster) or images.container_images(cluster)
    if has_work and not known and not situation.options.flag("offline"):
        return Plan(
            errors=(
                f"{cluster.controller} cannot say which Slurm its nodes need; to build all the same, pass --offline",
            )
        )
    notes = [f"the queue {one.target} {one.reason}" for one in image_rollout.rollouts(situation)]
    if containers := images.container_images(cluster):
        rest = "the next apply places them on the hosts" if known else "they are built there, so not with --offline"
        notes.append(f"container images ({', '.join(one.name for one in containers)}) lie on the controller; {rest}")
    return combine([builds(situation), Plan(notes=tuple(notes))])


def _unknown_requests(situation: Situation) -> Iterator[str]:
    """Only the main cluster reports them, since it alone knows the images of every cluster."""
    cluster = situation.cluster
    sections = (cluster.config, *getattr(cluster.config, "additional_clusters", ()))
    names = ["all", *(image.name for section in sections for image in section.images if image.kind != "existing")]
    for name in situation.options.names("rebuild"):
        if name not in names and cluster.main is None:
            yield f"there is no image {name} to rebuild; {suggestion(name, names, 'name one of ' + ', '.join(names))}"
