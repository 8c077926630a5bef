"""Work on the control node. Each imports its module only when it is called, as most runs have no images."""

from collections.abc import Sequence

from muster.plan.local import LocalContext
from muster.subjects.images.config import Image, images_of
from muster.subjects.images.interfaces import image_cloud
from muster.subjects.images.recipe import Recipe
from muster.subjects.images.survey import Survey
from muster.subjects.images.versions import Version


def observe(context: LocalContext) -> Survey | None:
    cluster = context.cluster
    if not (images_of(cluster) or image_cloud(cluster).is_set_up(cluster)):
        return None
    from muster.subjects.images.observe import observe

    return observe(context)


def build_locally(context: LocalContext, recipe: Recipe, taken: tuple[Version, ...]) -> str:
    from muster.subjects.images.build import local

    return local.build(context, recipe, taken)


def remove_from_disk(context: LocalContext, image: Image, versions: Sequence[str]) -> None:
    from muster.subjects.images.build import pruning

    pruning.remove(context, image, versions)
