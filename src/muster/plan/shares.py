"""A share is changed or taken away only where no job runs. Elsewhere that waits."""

from collections.abc import Iterator

from muster.plan.drift import found_file, leftovers
from muster.plan.model import Pending, Phase
from muster.plan.situation import HostClass, Situation
from muster.render.resources import RoleState
from muster.render.roles import nfs_server, storage
from muster.slurm.hostlist import fold

_MOUNTS, _EXPORTS = storage.ROLE.name, nfs_server.ROLE.name
_NOTHING = RoleState()


def _changes_mount(hosts: HostClass) -> bool:
    files = (file for file in hosts.states.get(_MOUNTS, _NOTHING).files if file.path.startswith(storage.SETTINGS))
    return any(found_file(file, hosts.view).get("digest", file.digest) != file.digest for file in files)


def _loses(hosts: HostClass, role: str) -> bool:
    return any(step.removes for step in leftovers(role, hosts.states.get(role, _NOTHING), hosts.view))


def _jobs_on(situation: Situation, nodes: set[str]) -> dict[str, set[str]]:
    jobs = situation.live.jobs if situation.live and nodes else ()
    return {job.id: used for job in jobs if (used := nodes.intersection(job.nodes))}


def _in_the_way(situation: Situation, role: str, phase: Phase) -> tuple[set[str], dict[str, set[str]]]:
    """The hosts on which the role's work has to wait, and the jobs that it waits for."""
    classes = situation.host_classes
    if role == _MOUNTS:
        affected = (h for h in classes if _changes_mount(h) or (phase is Phase.TIDY and _loses(h, _MOUNTS)))
        jobs = _jobs_on(situation, {name for hosts in affected for name in hosts.names})
        return {node for nodes in jobs.values() for node in nodes}, jobs
    if role == _EXPORTS and phase is Phase.TIDY and (servers := [h for h in classes if _loses(h, _EXPORTS)]):
        # Cloud nodes, and hosts outside this run, may still have it mounted.
        unseen = set(situation.cluster.nodes) - set(situation.reachable)
        jobs = _in_the_way(situation, _MOUNTS, phase)[1] | _jobs_on(situation, unseen)
        return {name for hosts in servers for name in hosts.names if jobs}, jobs
    return set(), {}


def waiting_hosts(situation: Situation, role: str, phase: Phase) -> set[str]:
    return _in_the_way(situation, role, phase)[0]


def pending(situation: Situation) -> Iterator[Pending]:
    for role, what in ((_MOUNTS, "mounts"), (_EXPORTS, "exports")):
        hosts, jobs = _in_the_way(situation, role, Phase.TIDY)
        if hosts:
            yield Pending(
                f"{what} on {fold(sorted(hosts))}", tuple(jobs), "a share stays as it is while jobs may use it"
            )
