"""Clocks and logrotate: what most hosts have already, and only the others are given."""

from collections.abc import Iterator

from muster.plan.feature import Feature
from muster.plan.model import HostTask, OnHosts, Phase, Plan, Step, Work
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.resources import Package, RoleState, Unit
from muster.slurm.hostlist import fold

NAME = "upkeep"
MUNGE_SECONDS = 300
"""How long a credential lives, and so how far two clocks may be apart."""
_NOTED_SECONDS = 60
_CHRONY_UNIT = {"apt": "chrony", "dnf": "chronyd"}
_REASONS = {"chrony": "nothing keeps the clock in step", "logrotate": "nothing rotates Slurm's logs"}


def _installs(situation: Situation) -> Iterator[Work]:
    if situation.options.lab:
        # Lab hosts share the machine's clock, and are gone before a log grows.
        return
    config = situation.cluster.config
    by_default = config.defaults == "muster"
    wanted = {"chrony": by_default if config.keep_time is None else config.keep_time, "logrotate": by_default}
    lacking: dict[str, list[str]] = {name: [] for name in wanted}
    tasks: dict[str, HostTask] = {}
    for hosts in situation.host_classes:
        names = [name for name in hosts.view.reply["system"].get("lacks", ()) if wanted[name]]
        units = (Unit(_CHRONY_UNIT[hosts.host.distribution.manager]),) if "chrony" in names else ()
        for name in names:
            lacking[name] += hosts.names
        if names:
            tasks |= dict.fromkeys(hosts.names, HostTask(RoleState(packages=tuple(map(Package, names)), units=units)))
    if tasks:
        steps = (Step("install-package", name, _REASONS[name], tuple(on)) for name, on in lacking.items() if on)
        yield Work(Phase.HOSTS, tuple(steps), (OnHosts(NAME, tasks),), (NAME, "hosts"))


def _skews(situation: Situation, least: float, most: float = float("inf")) -> Iterator[str]:
    offsets, controller = situation.observed.clock_offsets, situation.cluster.controller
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


def _plan(situation: Situation, transition: Transition) -> Plan:
    return Plan(
        work=tuple(_installs(situation)),
        faults=tuple(_skews(situation, MUNGE_SECONDS)),
        notes=tuple(_skews(situation, _NOTED_SECONDS, MUNGE_SECONDS)),
    )


FEATURE = Feature(NAME, _plan)
