"""A share is changed or taken away only where no job runs. Elsewhere that waits."""

from collections.abc import Iterator
from typing import NamedTuple

from muster.plan.drift import found_file, leftovers
from muster.plan.model import Pending, Phase
from muster.plan.situation import HostClass, Situation
from muster.render.resources import RoleState
from muster.render.roles import nfs_server, storage
from muster.slurm.hostlist import fold

_MOUNTS, _EXPORTS = storage.ROLE.name, nfs_server.ROLE.name
_NOTHING = RoleState()


class _Wait(NamedTuple):
    hosts: set[str]
    """Those on which a role's work has to wait."""
    jobs: dict[str, set[str]]
    """The jobs that it waits for, each with its nodes."""


def _changes_mount(hosts: HostClass) -> bool:
    files = (file for file in hosts.states.get(_MOUNTS, _NOTHING).files if file.path.startswith(storage.SETTINGS))
    return any(found_file(file, hosts.view).get("digest", file.digest) != file.digest for file in files)


def _loses(hosts: HostClass, role: str) -> bool:
    return any(step.removes for step in leftovers(role, hosts.states.get(role, _NOTHING), hosts.view))


def _jobs_on(situation: Situation, nodes: set[str]) -> dict[str, set[str]]:
    jobs = situation.known_jobs if nodes else ()
    return {job.id: used for job in jobs if (used := nodes.intersection(job.nodes))}


def _wait(situation: Situation, role: str, phase: Phase) -> _Wait:
    classes, undoing = situation.host_classes, phase is Phase.TIDY
    if role == _MOUNTS:
        affected = (hosts for hosts in classes if _changes_mount(hosts) or (undoing and _loses(hosts, _MOUNTS)))
        jobs = _jobs_on(situation, {name for hosts in affected for name in hosts.names})
        return _Wait({node for nodes in jobs.values() for node in nodes}, jobs)
    if role == _EXPORTS and undoing:
        servers = {name for hosts in classes if _loses(hosts, _EXPORTS) for name in hosts.names}
        if servers:
            # Cloud nodes, and hosts outside this run, may still have it mounted.
            unseen = set(situation.cluster.nodes) - set(situation.reachable)
            jobs = _wait(situation, _MOUNTS, phase).jobs | _jobs_on(situation, unseen)
            return _Wait(servers if jobs else set(), jobs)
    return _Wait(set(), {})


def waiting_hosts(situation: Situation, role: str, phase: Phase) -> set[str]:
    return _wait(situation, role, phase).hosts


def pending(situation: Situation) -> Iterator[Pending]:
    for role, what in ((_MOUNTS, "mounts"), (_EXPORTS, "exports")):
        hosts, jobs = _wait(situation, role, Phase.TIDY)
        if hosts:
            yield Pending(
                f"{what} on {fold(sorted(hosts))}", tuple(jobs), "a share stays as it is while jobs may use it"
            )
