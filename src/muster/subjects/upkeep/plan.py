"""Clocks, logrotate and nftables: what most hosts have already, and only the others are given."""

from collections.abc import Iterator

from muster.plan.context import PlanContext
from muster.plan.model import HostTask, OnHosts, Phase, Plan, Step, Work
from muster.plan.planner import Planner
from muster.plan.transition import Transition
from muster.render.resources import Package, RoleState, Unit
from muster.slurm.hostlist import fold
from muster.subjects.upkeep.config import UpkeepKeys

NAME = "upkeep"
MUNGE_SECONDS = 300
"""How long a credential lives, and so how far two clocks may be apart."""
_NOTED_SECONDS = 60
_CHRONY_UNIT = {"debian": "chrony", "el": "chronyd"}
_REASONS = {
    "chrony": "nothing keeps the clock in step",
    "logrotate": "nothing rotates Slurm's logs",
    "nftables": "nothing holds jobs' requests back while a daemon restarts",
}


def _installs(context: PlanContext) -> Iterator[Work]:
    if context.options.lab:
        # Lab hosts share the machine's clock, and are gone before a log grows.
        return
    config = context.cluster.config
    by_default = config.defaults == "muster"
    keep_time = UpkeepKeys.of(config).keep_time
    wanted = {"chrony": by_default if keep_time is None else keep_time, "logrotate": by_default, "nftables": by_default}
    lacking: dict[str, list[str]] = {name: [] for name in wanted}
    tasks: dict[str, HostTask] = {}
    for hosts in context.host_classes:
        has_daemon = not hosts.host.kinds.isdisjoint({"controller", "compute"})
        names = [name for name in hosts.view.lacks if wanted[name] and (has_daemon or name != "nftables")]
        units = (Unit(hosts.host.platform.choose(_CHRONY_UNIT)),) if "chrony" in names else ()
        for name in names:
            lacking[name] += hosts.names
        if names:
            tasks |= dict.fromkeys(hosts.names, HostTask(RoleState(packages=tuple(map(Package, names)), units=units)))
    if tasks:
        steps = (Step("install-package", name, _REASONS[name], tuple(on)) for name, on in lacking.items() if on)
        yield Work(Phase.HOSTS, tuple(steps), (OnHosts(NAME, tasks),), (NAME, "hosts"))


def _skews(context: PlanContext, least: float, most: float = float("inf")) -> Iterator[str]:
    offsets, controller = context.observed.clock_offsets, context.cluster.controller
    alike: dict[int, list[str]] = {}
    for name, offset in offsets.items():
        if least <= abs(skew := offset - offsets.get(controller, 0)) < most:
            alike.setdefault(round(skew / 60), []).append(name)
    for minutes, names in alike.items():
        yield (
            f"{fold(names)}: the clock is about {abs(minutes)} min {'ahead of' if minutes > 0 else 'behind'} "
            f"{controller}'s, and munge refuses messages from {MUNGE_SECONDS // 60} min on; "
            "see with `timedatectl` on both whether a time server is reached"
        )


def _plan(context: PlanContext, transition: Transition) -> Plan:
    return Plan(
        work=tuple(_installs(context)),
        faults=tuple(_skews(context, MUNGE_SECONDS)),
        notes=tuple(_skews(context, _NOTED_SECONDS, MUNGE_SECONDS)),
    )


PLANNER = Planner(NAME, _plan)
