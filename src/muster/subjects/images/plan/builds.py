"""`images`: build what is out of date, and leave the queues as they are."""

from collections.abc import Iterator

from muster.config.problems import suggestion
from muster.plan.context import PlanContext
from muster.plan.model import Plan, combine
from muster.subjects.images import declared
from muster.subjects.images.config import ImageKeys
from muster.subjects.images.interfaces import PartOfImages
from muster.subjects.images.plan import node_images, rollout


def all_builds(context: PlanContext) -> Plan:
    parts = context.cluster.registry.providing(PartOfImages)
    own = Plan(tuple(work for part in parts for work in part.builds(context)), errors=tuple(_unknown_requests(context)))
    return combine([node_images.plan(context), own])


def plan_images(context: PlanContext) -> Plan:
    cluster, known = context.cluster, context.observed.controller is not None
    on_controller = [
        image.name for part in cluster.registry.providing(PartOfImages) for image in part.own_images(cluster)
    ]
    has_work = declared.node_images(cluster) or on_controller
    if has_work and not known and not context.options.flag("offline"):
        return Plan(
            errors=(
                f"{cluster.controller} cannot say which Slurm its nodes need; to build all the same, pass --offline",
            )
        )
    notes = [f"the queue {one.target} {one.reason}" for one in rollout.rollouts(context)]
    if on_controller:
        rest = "the next apply places them on the hosts" if known else "they are built there, so not with --offline"
        notes.append(f"container images ({', '.join(on_controller)}) lie on the controller; {rest}")
    return combine([all_builds(context), Plan(notes=tuple(notes))])


def _unknown_requests(context: PlanContext) -> Iterator[str]:
    """Only the main cluster reports them, since it alone knows the images of every cluster."""
    cluster = context.cluster
    sections = (cluster.config, *getattr(cluster.config, "additional_clusters", ()))
    names = [
        "all",
        *(image.name for section in sections for image in ImageKeys.of(section).images if image.kind != "existing"),
    ]
    for name in context.options.names("rebuild"):
        if name not in names and cluster.main is None:
            yield f"there is no image {name} to rebuild; {suggestion(name, names, 'name one of ' + ', '.join(names))}"
