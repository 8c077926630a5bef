"""Slurm's files on a node that has become configless.

Its slurmd reads them until it restarts, and the jobs that it started before then do so until they end. So they are kept
up to date, and go only once the node is idle.
"""

from collections.abc import Iterator

from muster.plan.context import HostClass, PlanContext
from muster.plan.drift import drift
from muster.plan.hosts import merge_steps
from muster.plan.model import HostTask, OnHosts, Phase, Step, Work
from muster.render.layout import SLURM_FILES_ROLE, config_dir
from muster.render.resources import RoleState
from muster.schedulers.managed.render.placement import SlurmFiles

REPLACING = {"prune": True, "restore": False}
"""A slurm.conf from before Muster must never return."""


def _has_copies(hosts: HostClass) -> bool:
    path = f"{config_dir(hosts.host.cluster)}/slurm.conf"
    return hosts.host.configless and bool(hosts.view.reply["paths"].get(path))


def files_on(hosts: HostClass, files: SlurmFiles) -> RoleState:
    return files.whole if _has_copies(hosts) else files.on(hosts.host)


def removal_work(context: PlanContext, files: SlurmFiles) -> Iterator[Work]:
    classes = list(filter(_has_copies, context.host_classes))
    if not classes or not context.live or context.rollback_to:
        return
    busy = {node for job in context.live.jobs for node in job.nodes}
    found: list[tuple[Step, list[str]]] = []
    tasks: dict[str, HostTask] = {}
    for hosts in classes:
        if idle := [name for name in hosts.names if name not in busy]:
            state = files.on(hosts.host)
            found += [(step, idle) for step in drift(SLURM_FILES_ROLE, state, hosts.view)]
            tasks |= dict.fromkeys(idle, HostTask(state, REPLACING))
    if tasks:
        yield Work(Phase.TIDY, merge_steps(found), (OnHosts(SLURM_FILES_ROLE, tasks),), ("slurm",))
