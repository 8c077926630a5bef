"""Images: building what is out of date, and pointing queues at the result."""

from muster.plan.context import PlanContext
from muster.plan.model import Plan, combine
from muster.plan.options import Option
from muster.plan.planner import Planner, Playbook
from muster.plan.transition import Transition
from muster.subjects.images import stages
from muster.subjects.images.plan import rollout
from muster.subjects.images.plan.builds import all_builds, plan_images
from muster.subjects.images.queue_images import KEY


def _plan(context: PlanContext, transition: Transition) -> Plan:
    builds = all_builds(context)
    coming = frozenset(step.target for step in builds.steps if step.action in ("build-image", "upload-image"))
    return combine([builds, rollout.plan(context, coming)])


_PLAYBOOK = Playbook(
    plan_images,
    controller_only=True,
    may_be_offline=True,
    needs_managed_slurm=False,
    options=(Option("offline", is_flag=True, limits=True),),
)
PLANNER = Planner(
    KEY,
    _plan,
    observe=stages.observe,
    rollouts=rollout.rollouts,
    playbooks={"images": _PLAYBOOK},
    # A build sets `image` for the admin's roles, whose inventory may give it a default.
    options=(Option("rebuild"), Option("image", internal=True)),
)
