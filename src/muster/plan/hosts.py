"""The roles' work on the hosts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict, replace

from muster.plan.drift import drift, leftovers
from muster.plan.model import ALWAYS, HostTask, OnController, OnHosts, Phase, Step, Work
from muster.plan.observed import HostView
from muster.plan.shares import waiting_hosts
from muster.plan.situation import Situation
from muster.render.resources import RoleState
from muster.render.role import Generated
from muster.render.roles import FOUNDATION, ROLES

_NOTHING = RoleState()
_SLURM_NEEDS = frozenset(
    {
        "users",
        "packages",
        "names",
        "firewall",
        "nfs_server",
        "storage",
        "munge",
        "mpi",
        "slurm_login",
        "slurm_controller",
        "slurm_node",
    }
)
"""The roles that `--tags slurm` runs too."""


def merge_steps(found: Iterable[tuple[Step, Iterable[str]]]) -> tuple[Step, ...]:
    """One step for all the hosts that need it."""
    hosts: dict[Step, list[str]] = defaultdict(list)
    for step, names in found:
        hosts[step] += names
    return tuple(replace(step, hosts=tuple(dict.fromkeys(names))) for step, names in hosts.items())


def secret_work(situation: Situation) -> Iterator[Work]:
    missing = {
        name: secret
        for role in ROLES
        for name, secret in role.secrets(situation.cluster).items()
        if isinstance(secret, Generated) and name not in situation.facts.secrets
    }
    if missing:
        steps = tuple(Step("make-secret", name, "is made once, and kept on the controller") for name in missing)
        operations = tuple({"op": "make_secret", "name": name, **asdict(secret)} for name, secret in missing.items())
        yield Work(Phase.FOUNDATION, steps, (OnController(operations),), ALWAYS)


def host_work(situation: Situation, still_nodes: Collection[str]) -> Iterator[Work]:
    """Nothing is undone until Slurm has stopped referring to it, nor on a host that has yet to leave as a node."""
    for role in ROLES:
        yield from _role_work(situation, role.name, Phase.FOUNDATION if role in FOUNDATION else Phase.HOSTS, drift, ())
    for role in reversed(ROLES):
        yield from _role_work(situation, role.name, Phase.TIDY, leftovers, still_nodes)


def _role_work(
    situation: Situation,
    role: str,
    phase: Phase,
    compare: Callable[[str, RoleState, HostView], list[Step]],
    spared: Collection[str],
) -> Iterator[Work]:
    spared = {*spared, *waiting_hosts(situation, role, phase)}
    found: list[tuple[Step, list[str]]] = []
    tasks: dict[str, HostTask] = {}
    arguments = {"prune": phase is Phase.TIDY, "controllers": situation.cluster.config.controller}
    for hosts in situation.host_classes:
        state = hosts.states.get(role, _NOTHING)
        steps = compare(role, state, hosts.view)
        if steps and (names := [name for name in hosts.names if name not in spared]):
            found += [(step, names) for step in steps]
            tasks |= dict.fromkeys(names, HostTask(state, arguments))
    if tasks:
        tags = (role, "hosts", *(["slurm"] if role in _SLURM_NEEDS else []))
        yield Work(phase, merge_steps(found), (OnHosts(role, tasks),), tags)
