"""Which hosts are behind, and the work that moves their packages."""

from collections.abc import Collection

from muster.plan.context import HostClass, PlanContext
from muster.plan.model import HostTask, OnHosts, Stage, Step
from muster.slurm.version import SlurmVersion
from muster.subjects.packages import resources as packages

TAGS = ("slurm",)


def outdated_hosts(context: PlanContext) -> dict[str, SlurmVersion]:
    """The hosts to upgrade, with what they have. A self-built Slurm is the admin's to replace."""
    slurm = context.cluster.config.packages.slurm
    if not slurm.version or slurm.prefix:
        return {}
    found = ((name, view.installed_slurm) for name, view in context.reachable.items())
    return {name: release for name, release in found if release and release.is_behind(slurm.version)}


def nodes_and_logins(context: PlanContext, outdated: Collection[str]) -> tuple[list[str], list[str]]:
    names = [name for name in outdated if name not in context.cluster.config.controller]
    nodes = context.cluster.nodes
    return [name for name in names if name in nodes], [name for name in names if name not in nodes]


def upgrade_step(what: str, names: Collection[str], target: SlurmVersion) -> Step:
    return Step("upgrade", what, f"to Slurm {target.in_full}", tuple(names))


def slurm_packages_of(hosts: HostClass) -> list[str]:
    wanted = (package for state in hosts.states.values() for package in state.packages if package.hold)
    return sorted({item.name for item in wanted if "slurm" in item.name and item.name in hosts.view.reply["packages"]})


def install(
    context: PlanContext, names: Collection[str], target: SlurmVersion, fatal: bool = False, download: bool = False
) -> Stage:
    chosen = set(names)
    tasks: dict[str, HostTask] = {}
    for hosts in context.host_classes:
        upgrade = {"upgrade": {"names": slurm_packages_of(hosts), "version": target.in_full, "download": download}}
        task = HostTask(hosts.states[packages.ROLE.name], upgrade, fatal)
        tasks |= {name: task for name in hosts.names if name in chosen}
    return OnHosts(packages.ROLE.name, tasks)
