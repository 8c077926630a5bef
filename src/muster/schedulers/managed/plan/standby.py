"""The backup controllers. Muster works through the primary, and a backup only ever runs on the primary's files."""

from collections.abc import Collection, Iterable, Iterator

from muster.plan.context import PlanContext
from muster.plan.drift import follows_changed_file
from muster.plan.model import NO_ROLE, HostTask, OnHosts, Phase, Stage, Step, Work


def backups(context: PlanContext) -> tuple[str, ...]:
    """Those that this run can reach."""
    return tuple(name for name in context.cluster.config.controller[1:] if name in context.reachable)


def running_backups(context: PlanContext) -> tuple[str, ...]:
    return tuple(name for name in backups(context) if context.reachable[name].is_active("slurmctld"))


def stop(names: Iterable[str]) -> Stage:
    """Before files change or the primary stops: a takeover on other files would end the jobs that they do not fit."""
    return OnHosts(NO_ROLE, dict.fromkeys(names, HostTask(None, {"slurmctld": "stop"}, fatal=True)))


def start(names: Iterable[str]) -> Stage:
    return OnHosts(NO_ROLE, dict.fromkeys(names, HostTask(None, {"slurmctld": "restart"})))


def start_work(context: PlanContext, switched: Collection[str]) -> Iterator[Work]:
    """For a backup that is stopped or behind. A switch of Slurm's files starts those in `switched` itself."""
    if not context.live or context.rollback_to:
        return
    names = [name for name in backups(context) if name not in switched]
    for hosts in context.host_classes:
        name = hosts.host.name
        if name is None or name not in names:
            continue
        changed = any(follows_changed_file(hosts, "slurmctld", action) for action in ("restarts", "reloads"))
        if not hosts.view.is_active("slurmctld"):
            step = Step("start", "slurmctld", "the backup is not running", (name,))
        elif changed or "slurmctld" in hosts.view.pending_restarts:
            step = Step("restart", "slurmctld", "the backup's files have changed", (name,))
        else:
            continue
        yield Work(Phase.AFTER_SLURM, (step,), (start([name]),), ("slurm",))
