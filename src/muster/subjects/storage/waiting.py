"""A share is changed or taken away only where no job runs. Elsewhere that waits."""

from collections.abc import Iterator
from typing import NamedTuple

from muster.plan.context import HostClass, PlanContext
from muster.plan.drift import found_file, leftovers
from muster.plan.model import Pending, Phase
from muster.render.resources import RoleState
from muster.slurm.hostlist import fold
from muster.subjects.storage import exports, mounts

_MOUNTS, _EXPORTS = mounts.ROLE.name, exports.ROLE.name
_NOTHING = RoleState()


class _Wait(NamedTuple):
    hosts: set[str]
    """Those on which a role's work has to wait."""
    jobs: dict[str, set[str]]
    """The jobs that it waits for, each with its nodes."""


def _changes_mount(hosts: HostClass) -> bool:
    files = (file for file in hosts.states.get(_MOUNTS, _NOTHING).files if file.path.startswith(mounts.SETTINGS))
    return any(found_file(file, hosts.view).get("digest", file.digest) != file.digest for file in files)


def _loses(hosts: HostClass, role: str) -> bool:
    return any(step.removes for step in leftovers(role, hosts.states.get(role, _NOTHING), hosts.view))


def _jobs_on(context: PlanContext, nodes: set[str]) -> dict[str, set[str]]:
    jobs = context.known_jobs if nodes else ()
    return {job.id: used for job in jobs if (used := nodes.intersection(job.nodes))}


def _wait(context: PlanContext, role: str, phase: Phase) -> _Wait:
    classes, undoing = context.host_classes, phase is Phase.TIDY
    if role == _MOUNTS:
        affected = (hosts for hosts in classes if _changes_mount(hosts) or (undoing and _loses(hosts, _MOUNTS)))
        jobs = _jobs_on(context, {name for hosts in affected for name in hosts.names})
        return _Wait({node for nodes in jobs.values() for node in nodes}, jobs)
    if role == _EXPORTS and undoing:
        servers = {name for hosts in classes if _loses(hosts, _EXPORTS) for name in hosts.names}
        if servers:
            # Cloud nodes, and hosts outside this run, may still have it mounted.
            unseen = set(context.cluster.nodes) - set(context.reachable)
            jobs = _wait(context, _MOUNTS, phase).jobs | _jobs_on(context, unseen)
            return _Wait(servers if jobs else set(), jobs)
    return _Wait(set(), {})


def waiting_hosts(context: PlanContext, role: str, phase: Phase) -> set[str]:
    return _wait(context, role, phase).hosts


def pending(context: PlanContext) -> Iterator[Pending]:
    for role, what in ((_MOUNTS, "mounts"), (_EXPORTS, "exports")):
        hosts, jobs = _wait(context, role, Phase.TIDY)
        if hosts:
            yield Pending(
                f"{what} on {fold(sorted(hosts))}", tuple(jobs), "a share stays as it is while jobs may use it"
            )
