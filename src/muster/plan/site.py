"""The main job: make a cluster match the file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from muster.plan import backup, consent, operations, upgrade
from muster.plan.features import FEATURES
from muster.plan.hosts import host_work, secret_work
from muster.plan.model import ALWAYS, OnController, Pending, Phase, Plan, Step, Work, combine
from muster.plan.preflight import preflight
from muster.plan.situation import Situation
from muster.plan.slurm import plan_slurm
from muster.plan.transition import transition
from muster.slurm.hostlist import fold

_LONGEST_WAIT = 600
"""Then the site is looked at again, as more than the end of a job can clear the way."""


def plan(situation: Situation) -> Plan:
    if errors := tuple(controller_errors(situation)) or preflight(situation):
        return Plan(errors=errors, faults=lost_hosts(situation))
    if first := upgrade.controllers_first(situation):
        return replace(first, faults=lost_hosts(situation))
    holds = {queue: reason for feature in FEATURES for queue, reason in feature.holds(situation).items()}
    moving = transition(situation, holds)
    if not moving.kept.nodes:
        return Plan(errors=("no node can be reached, and Slurm needs one",), faults=lost_hosts(situation))
    if situation.rollback_to:
        return plan_slurm(situation, moving)
    own = Plan(
        work=(*secret_work(situation), *host_work(situation, moving.leaving.nodes - moving.deleted.nodes)),
        refusals=tuple(consent.refusals(situation, moving)),
        faults=(*lost_hosts(situation), *situation.hardware.faults),
    )
    features = (feature.plan(situation, moving) for feature in FEATURES)
    whole = combine([own, plan_slurm(situation, moving), *features])
    return replace(whole, work=(*whole.work, *wait_work(whole, situation.options.wait)))


def controller_errors(situation: Situation) -> Iterator[str]:
    name, observed = situation.cluster.controller, situation.observed
    if observed.controller is None or name in observed.lost:
        yield f"nothing can be done without the controller, {name}"
        for other in situation.cluster.config.controller[1:]:
            if other in observed.hosts and observed.hosts[other].is_active("slurmctld"):
                yield (
                    f"its backup {other} is running, and serves the jobs. Apply again once {name} is back; "
                    f"if that is gone for good, name {other} first under controller: and leave {name} out"
                )
    elif backup.RESTORING in situation.state.memory:
        yield f"a restore of {name} was cut off, so Slurm must not start yet; run `muster restore` again"
    elif not situation.live and name not in situation.reachable:
        yield f"{observed.controller.silence} on {name}; run without --limit"


def lost_hosts(situation: Situation) -> tuple[str, ...]:
    by_cause: dict[str, list[str]] = defaultdict(list)
    for name, cause in situation.observed.lost.items():
        by_cause[cause].append(name)
    return tuple(f"{fold(names)}: {cause}" for cause, names in by_cause.items())


def wait_work(plan: Plan, seconds: float) -> Iterator[Work]:
    waiting = [pending for pending in plan.pending if pending.jobs]
    if waiting and seconds > 0:
        wait = operations.wait((pending.jobs for pending in waiting), min(seconds, _LONGEST_WAIT))
        yield Work(Phase.WAIT, (wait_step(waiting),), (OnController((wait,)),), ALWAYS)


def wait_step(waiting: Iterable[Pending]) -> Step:
    return Step("wait", ", ".join(pending.target for pending in waiting), "until the jobs in the way have ended")
