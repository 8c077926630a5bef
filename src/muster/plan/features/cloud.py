"""Keep the autoscaler in step with an apply, and pass on what it has to say."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from muster.plan import operations
from muster.plan.autoscaler import autoscaler_status
from muster.plan.feature import Feature
from muster.plan.model import OnController, Operation, Phase, Plan, Step, Work
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.power import runs_cloud_nodes
from muster.render.roles.cloud import MEMORY, PROGRAM, SERVICE, backends
from muster.site.cloud import scaled_queues
from muster.site.model import Cluster


def _queries(cluster: Cluster) -> Mapping[str, Sequence[str]]:
    """Also with no cloud queue in the file, as one may be draining. Without the program it fails at no cost."""
    return {SERVICE: (PROGRAM, "status")}


def _work(phase: Phase, action: str, reason: str, *calls: Operation) -> Work:
    return Work(phase, (Step(action, SERVICE, reason),), (OnController(calls),), ("cloud", "slurm"))


def _all_work(situation: Situation, status: Mapping[str, Any]) -> Iterator[Work]:
    facts = situation.facts
    in_use = list(backends(situation.cluster, facts))
    if in_use != facts.memory.get(MEMORY, []):
        reason = f"starts and deletes VMs in {' and '.join(in_use)}"
        yield _work(Phase.BEFORE_SLURM, "record", reason, operations.remember(MEMORY, in_use))
    settle = operations.run(PROGRAM, "settle", doing="hear from the autoscaler")
    if status.get("faults") and not situation.did("recheck"):
        # It may have looked before this run made the array, or granted the right.
        yield _work(Phase.TIDY, "recheck", "reported a fault", settle)
    if status and not status["settled"]:
        # Before Slurm's files change, so that no VM of an earlier size registers under a new definition.
        yield _work(Phase.BEFORE_SLURM, "update-vms", "updates running VMs, and replaces idle outdated ones", settle)
    if in_use and not scaled_queues(situation.cluster) and not runs_cloud_nodes(facts):
        finish = [operations.run(PROGRAM, "finish", doing="remove the autoscaler")] if status else []
        yield _work(Phase.TIDY, "retire", "no cloud queue is left", *finish, operations.remember(MEMORY, None))


def _plan(situation: Situation, transition: Transition) -> Plan:
    status = autoscaler_status(situation)
    return Plan(
        work=tuple(_all_work(situation, status)),
        faults=tuple(status.get("faults", ())),
        notes=tuple(status.get("notes", ())),
    )


FEATURE = Feature("cloud", _plan, _queries)
