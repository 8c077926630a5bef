"""Every role's desired state on one host."""

from dataclasses import replace

from muster.render.facts import Host
from muster.render.resources import Package, RoleState


def host_state(host: Host) -> dict[str, RoleState]:
    """By role, in the order in which roles run."""
    roles = host.cluster.registry.roles
    installer = next(role.name for role in roles if role.installs_packages)
    states = {role.name: state for role in roles if (state := role.state(host)) is not None}
    wanted: dict[str, Package] = {}
    for state in states.values():
        wanted |= {package.name: package for package in state.packages if package.hold or package.name not in wanted}
    sources = {file.path: file for state in states.values() for file in state.sources}
    gathered = RoleState(sources=tuple(sources.values()), packages=tuple(wanted.values()))
    return {
        name: gathered if name == installer else replace(state, sources=(), packages=())
        for name, state in states.items()
    }
