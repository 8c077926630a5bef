"""The backup controllers. Muster works through the primary, and a backup only ever runs on the primary's files."""

from collections.abc import Iterable

from muster.plan.model import HostTask, OnHosts, Stage
from muster.plan.situation import Situation
from muster.render.roles import slurm_controller


def backups(situation: Situation) -> tuple[str, ...]:
    """Those that this run can reach."""
    return tuple(name for name in situation.cluster.config.controller[1:] if name in situation.reachable)


def running_backups(situation: Situation) -> tuple[str, ...]:
    return tuple(name for name in backups(situation) if situation.reachable[name].is_active("slurmctld"))


def stop(names: Iterable[str]) -> Stage:
    """Before files change or the primary stops: a takeover on other files would end the jobs that they do not fit."""
    return OnHosts(slurm_controller.ROLE.name, dict.fromkeys(names, HostTask(None, {"slurmctld": "stop"}, vital=True)))


def start(names: Iterable[str]) -> Stage:
    return OnHosts(slurm_controller.ROLE.name, dict.fromkeys(names, HostTask(None, {"slurmctld": "restart"})))
