"""Images: building what is out of date, and pointing queues at the result."""

from muster.plan import image_rollout, images, sif_images
from muster.plan.feature import Feature
from muster.plan.model import Plan, combine
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.images import KEY
from muster.site.model import Cluster


def _plan(situation: Situation, transition: Transition) -> Plan:
    builds = images.builds(situation)
    coming = frozenset(step.target for step in builds.steps if step.action in ("build-image", "upload-image"))
    return combine([builds, image_rollout.plan(situation, coming)])


def _observer(cluster: Cluster) -> str | None:
    return "muster.builders.looking:observe" if cluster.config.images or cluster.config.azure else None


FEATURE = Feature(KEY, _plan, sif_images.queries, observer=_observer, rollouts=image_rollout.rollouts)
