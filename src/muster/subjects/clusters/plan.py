"""The main cluster records the others, so that one which leaves the file is still reported."""

from muster.config.sections.cluster import SiteSection
from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import ALWAYS, OnController, Phase, Plan, Step, Work
from muster.plan.options import Option
from muster.plan.planner import Planner
from muster.plan.transition import Transition

_KEY = "clusters"


def _plan(context: PlanContext, transition: Transition) -> Plan:
    config = context.cluster.config
    if not isinstance(config, SiteSection):
        return Plan()
    known: dict[str, str] = context.state.subject_state.get(_KEY, {})
    declared = {other.name.lower(): other.controller[0] for other in config.additional_clusters}
    forget = {name.lower() for name in context.options.names("forget_cluster")}
    dropped = {name: controller for name, controller in known.items() if name not in declared}
    if not context.done and (wrong := sorted(forget - dropped.keys())):
        return Plan(errors=(f"no cluster {wrong[0]} has left the file, so there is none to forget",))
    left = {name: controller for name, controller in dropped.items() if name not in forget}
    notes = tuple(
        f"the cluster {name} has left the file. Nothing of it was removed: it goes on under {controller}, with any "
        f"cloud machines that it has. Declare it again, or apply with --forget-cluster {name}"
        for name, controller in left.items()
    )
    steps = (
        *(Step("track", name, "is a cluster of this site") for name in declared if known.get(name) != declared[name]),
        *(Step("untrack", name, "stays as it is; Muster no longer manages it") for name in dropped if name in forget),
    )
    stage = OnController((operations.remember(_KEY, (left | declared) or None),))
    return Plan(work=(Work(Phase.FOUNDATION, steps, (stage,), ALWAYS),) if steps else (), notes=notes)


PLANNER = Planner(_KEY, _plan, options=(Option("forget_cluster"),))
