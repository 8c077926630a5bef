"""Every role's desired state on one host."""

from dataclasses import replace

from muster.render.facts import Host
from muster.render.resources import Package, RoleState
from muster.render.roles import ROLES, packages


def host_state(host: Host) -> dict[str, RoleState]:
    """By role, in the order in which roles run. One transaction installs all packages, as each costs seconds."""
    states = {role.name: state for role in ROLES if (state := role.state(host)) is not None}
    wanted: dict[str, Package] = {}
    for state in states.values():
        wanted |= {package.name: package for package in state.packages if package.hold or package.name not in wanted}
    sources = {file.path: file for state in states.values() for file in state.sources}
    gathered = RoleState(sources=tuple(sources.values()), packages=tuple(wanted.values()))
    return {
        name: gathered if name == packages.ROLE.name else replace(state, sources=(), packages=())
        for name, state in states.items()
    }
