"""The hosts' part in going back to a restore point. Slurm's files go back through the ordinary switch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from muster.plan.context import PlanContext
from muster.plan.model import ALWAYS, NO_ROLE, TEST_JOB, HostTask, OnHosts, Phase, Stage, Step, Work
from muster.render.role import Role
from muster.schedulers.managed import record
from muster.schedulers.managed.proof import behind

_LASTING = frozenset({"install-package", "add-user", "add-group"})
_NO_CHANGE = frozenset(
    {TEST_JOB, "wait", "remember", "record", "make-secret", "check-shared", "check-cluster", "read-accounts"}
)


def _reversible_role(context: PlanContext, work: Work) -> Role | None:
    return next(
        (role for role in context.cluster.registry.roles if role.name == work.role and role.can_roll_back), None
    )


def restarts_service(context: PlanContext, work: Work) -> bool:
    """Such as slurmdbd, which needs no test job and must still not be left dead by its new files."""
    return bool(_reversible_role(context, work)) and any(step.action == "restart" for step in work.steps)


def needing_service_hosts(context: PlanContext, work: Work) -> Work:
    """Where such a service has a host of its own, a failure there ends the round as one on the controller does."""
    if not restarts_service(context, work):
        return work
    own = context.cluster.service_hosts
    return _with_tasks(work, lambda name, task: replace(task, fatal=True) if name in own else task)


def with_snapshots(context: PlanContext, work: Work) -> Work:
    """Each host notes how the role's resources are before it changes them."""
    if not (role := _reversible_role(context, work)):
        return work
    names = [point.name for point in record.restore_points(context)]
    kept = behind.snapshots_kept(names)
    # Going back beyond the latest change must not lock a user who was added since.
    snapshots = {"snapshots": {"names": names if role.touches_jobs else names[:1], "keep": kept}}
    return _with_tasks(work, lambda name, task: replace(task, arguments={**task.arguments, **snapshots}))


def _with_tasks(work: Work, changed: Callable[[str, HostTask], HostTask]) -> Work:
    """A role's work, with each host's task changed."""

    def with_them(stage: Stage) -> Stage:
        assert isinstance(stage, OnHosts)
        return OnHosts(stage.role, {name: changed(name, task) for name, task in stage.tasks.items()})

    return replace(work, stages=tuple(map(with_them, work.stages)))


def host_work(context: PlanContext) -> Iterator[Work]:
    """As on the way forward, nothing is taken away until Slurm has stopped referring to it."""
    name = context.rollback_name
    passes = (
        (Phase.HOSTS, "taken", "what the change replaced or removed"),
        (Phase.TIDY, "restored", "what the change added"),
    )
    for phase, stage, target in passes:
        hosts = tuple(
            host for host, view in context.reachable.items() if view.reply.get("snapshots", {}).get(name) == stage
        )
        if hosts:
            task = HostTask(None, {"roll_back": {"name": name, "prune": phase is Phase.TIDY}})
            step = Step("roll-back", target, "goes back to how it was", hosts)
            yield Work(phase, (step,), (OnHosts(NO_ROLE, dict.fromkeys(hosts, task)),), ALWAYS)


def lasting_steps(context: PlanContext, works: Iterable[Work]) -> Iterator[Step]:
    """What no rollback undoes."""
    kept = {role.name for role in context.cluster.registry.roles if not role.can_roll_back}
    classes = (hosts for hosts in context.host_classes)
    one_way = {
        item.name for hosts in classes for state in hosts.states.values() for item in state.commands if not item.undo
    }
    for work in works:
        for step in work.steps:
            if work.role and work.role not in kept:
                lasts = step.action in _LASTING or (step.action == "run" and step.target in one_way)
            else:
                lasts = work.phase is not Phase.SLURM and step.action not in _NO_CHANGE
            if lasts:
                yield step
