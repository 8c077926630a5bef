"""The stages of a round of test jobs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from muster.plan.context import PlanContext
from muster.plan.model import NO_ROLE, TEST_JOB, HostTask, OnController, OnHosts, Operation, Stage, Step
from muster.schedulers.managed.proof.targets import Target
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig
from muster.slurm.version import SlurmVersion

_REFUSES_NOBODY = SlurmVersion(25, 11)
"""From this release no reservation or account can have a user of that name."""
_JOB_TABLE = {"MaxJobCount": 10_000, "FirstJobId": 1, "MaxJobId": 67_043_328}
_LAPSE_SECONDS = 30
"""After this much silence from the run, and half a second more for each host, reserved nodes take jobs again."""
_CANARY_LAPSE_SECONDS = 120
NEEDED = {"needed_for_proof": True}
"""For a task whose host cannot be done without. If that is unreachable, the round is planned again."""
RELEASE: Operation = {"op": "release_nodes"}


def is_on(context: PlanContext) -> bool:
    return context.cluster.config.test_jobs is not None and not context.options.flag("skip_test_jobs")


def step(targets: Sequence[Target], name: str = "") -> Step:
    """The name tells a later round that this test was made."""
    return Step(TEST_JOB, name, f"test jobs on {fold(target.node for target in targets)}" if targets else "")


def _usual_user(context: PlanContext) -> str:
    return "nobody" if context.facts.version < _REFUSES_NOBODY else "daemon"


def _own_user(context: PlanContext) -> str | None:
    settings = context.cluster.config.test_jobs
    return settings.user if settings else None


def reserve(
    context: PlanContext, config: SlurmConfig, nodes: Collection[str] | None, canaries: bool = False
) -> Iterator[Operation]:
    """No user's job starts on these nodes until they are released, and a test job goes ahead of all that wait.

    None stands for all, which Slurm extends to the nodes that a switch adds.
    """
    user = _own_user(context)
    needs_account = config.settings.get("AccountingStorageEnforce", "none").lower() not in ("none", "0") and not user
    if nodes is None or nodes:
        yield {
            "op": "reserve_nodes",
            "nodes": "ALL" if nodes is None else fold(nodes),
            "user": user or _usual_user(context),
            "seconds": _CANARY_LAPSE_SECONDS if canaries else _LAPSE_SECONDS + len(context.reachable) // 2,
            "cluster": context.cluster.name.lower() if needs_account else "",
        }


def with_room(targets: Sequence[Target]) -> list[str]:
    return [target.node for target in targets if target.has_room]


def _job_limit(config: SlurmConfig) -> int:
    """Slurm holds no more jobs than it has ids."""
    values = ((config.settings.get(key, ""), default) for key, default in _JOB_TABLE.items())
    count, first, last = (int(value) if value.isdecimal() else default for value, default in values)
    return min(count, last - first + 1)


def _is_filtered(context: PlanContext, config: SlurmConfig) -> bool:
    """By a script or a plugin of the admin's, which may refuse a job in any words."""
    cluster, keys = context.cluster, ("JobSubmitPlugins", "CliFilterPlugins")
    own = [role.lenient_filters(cluster, context.facts) for role in cluster.registry.roles]
    used = ((key, config.settings[key]) for key in keys if config.settings.get(key))
    return any(all(settings.get(key) != value for settings in own) for key, value in used)


def _request(context: PlanContext, config: SlurmConfig, targets: Sequence[Target], batch: bool) -> dict[str, Any]:
    settings, user = context.cluster.config.test_jobs, _own_user(context)
    return {
        "targets": [target._asdict() for target in targets],
        "users": [user] if user else [_usual_user(context), "root"],
        "options": list(settings.options) if settings else [],
        "batch": batch,
        "filtered": _is_filtered(context, config),
        "holds_fewer_jobs": bool(context.running and _job_limit(config) < _job_limit(context.running)),
    }


def quick_test(context: PlanContext, config: SlurmConfig, targets: Sequence[Target]) -> Iterator[Stage]:
    """Through srun alone, from the controller: for nodes that get what their canary has passed with."""
    if free := [target for target in targets if target.has_room]:
        test = {"op": "test_jobs", **_request(context, config, free, batch=False)}
        yield OnController((*reserve(context, config, with_room(free)), test, RELEASE))


def full_test(
    context: PlanContext, config: SlurmConfig, targets: Sequence[Target], fatal: bool = True
) -> Iterator[Stage]:
    """From a login host if the run reaches one, and then a look at the logs. The nodes are reserved already.

    Without `fatal`, a job's failure is left to `record.save_verdict`.
    """
    cluster, request = context.cluster, _request(context, config, targets, batch=True) | {"fatal": fatal}
    host = next((name for name in cluster.config.login if name in context.reachable), cluster.controller)
    if targets and host == cluster.controller:
        yield OnController(({"op": "test_jobs", **request},))
    elif targets:
        yield OnHosts(NO_ROLE, {host: HostTask(None, {"test_jobs": request, **NEEDED}, fatal=True)})
    nodes = (target.node for target in targets if target.node in context.reachable)
    yield OnHosts(NO_ROLE, {name: HostTask(None, {"errors_since": _now_on(context, name)}) for name in nodes})
    yield OnController((show_new_errors(context),))


def show_new_errors(context: PlanContext) -> Operation:
    old, new = context.running or SlurmConfig(), context.desired
    gone = sorted((old.nodes.keys() - new.nodes.keys()) | (old.partitions.keys() - new.partitions.keys()))
    return {"op": "show_new_errors", "since": _now_on(context, context.cluster.controller), "gone": gone}


def _now_on(context: PlanContext, host: str) -> float:
    return context.now + context.observed.clock_offsets.get(host, 0)
