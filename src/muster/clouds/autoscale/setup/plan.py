"""Keep the autoscaler in step with an apply, and pass on what it has to say."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from muster.clouds import destroy
from muster.clouds.autoscale.setup.names import PROGRAM, SERVICE
from muster.clouds.autoscale.setup.power import runs_cloud_nodes
from muster.clouds.autoscale.setup.resources import PYTHON, STATE_KEY, backends
from muster.clouds.queues import scaled_queues
from muster.plan import operations
from muster.plan.context import HostClass, PlanContext
from muster.plan.model import OnController, Operation, Phase, Plan, Step, Work
from muster.plan.planner import Planner, Playbook
from muster.plan.transition import Transition
from muster.site.model import Cluster
from muster.subjects.images.interfaces import RunningImages


def _queries(cluster: Cluster) -> Mapping[str, Sequence[str]]:
    """Also with no cloud queue in the file, as one may be draining. Without the program it fails at no cost."""
    return {SERVICE: (PROGRAM, "status")}


def _work(phase: Phase, action: str, reason: str, *calls: Operation) -> Work:
    return Work(phase, (Step(action, SERVICE, reason),), (OnController(calls),), ("cloud", "slurm"))


def _all_work(context: PlanContext, status: Mapping[str, Any]) -> Iterator[Work]:
    facts = context.facts
    in_use = list(backends(context.cluster, facts))
    if in_use != facts.subject_state.get(STATE_KEY, []):
        reason = f"starts and deletes VMs in {' and '.join(in_use)}"
        yield _work(Phase.BEFORE_SLURM, "record", reason, operations.remember(STATE_KEY, in_use))
    settle = operations.run(PROGRAM, "settle", doing="hear from the autoscaler")
    if status.get("faults") and not context.did("recheck"):
        # It may have looked before this run made the array, or granted the right.
        yield _work(Phase.TIDY, "recheck", "reported a fault", settle)
    if status and not status["settled"]:
        # Before Slurm's files change, so that no VM of an earlier size registers under a new definition.
        yield _work(Phase.BEFORE_SLURM, "update-vms", "updates running VMs, and replaces idle outdated ones", settle)
    if in_use and not scaled_queues(context.cluster) and not runs_cloud_nodes(facts):
        finish = [operations.run(PROGRAM, "finish", doing="remove the autoscaler")] if status else []
        yield _work(Phase.TIDY, "retire", "no cloud queue is left", *finish, operations.remember(STATE_KEY, None))


def _plan(context: PlanContext, transition: Transition) -> Plan:
    status = autoscaler_status(context)
    return Plan(
        work=tuple(_all_work(context, status)),
        faults=tuple(status.get("faults", ())),
        notes=tuple(status.get("notes", ())),
    )


def running_images(context: PlanContext) -> RunningImages:
    status = autoscaler_status(context)
    has_heard = bool(status.get("settled") and not status["faults"])
    return RunningImages(status.get("images", {}), has_heard or not backends(context.cluster, context.facts))


def _preflight(context: PlanContext) -> list[str]:
    def lacks_python(hosts: HostClass) -> Iterator[str]:
        platform = hosts.host.platform
        if "controller" in hosts.host.kinds and not platform.choose(PYTHON):
            yield f"cloud queues need Python 3.11 on a controller, which {platform.name} lacks; use a later release"

    return context.about_hosts(lacks_python) if scaled_queues(context.cluster) else []


PLANNER = Planner(
    "cloud", _plan, _queries, preflight=_preflight, playbooks={"destroy": Playbook(destroy.plan, controller_only=True)}
)


def autoscaler_status(context: PlanContext) -> Mapping[str, Any]:
    """Empty if it did not answer. Its `images` are those of each queue's VMs, by node."""
    answer = context.answers.get(SERVICE)
    return json.loads(answer.output) if answer and answer.status == 0 else {}
