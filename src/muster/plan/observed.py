"""What the hosts and the controller reported."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from muster.plan.state import State
from muster.platforms import find_platform, known_platform
from muster.platforms.platform import Packaging, Platform
from muster.render.facts import Hardware
from muster.slurm.hostlist import expand
from muster.slurm.output import OUT_OF_SERVICE
from muster.slurm.version import SlurmVersion

UNREACHABLE = "cannot be reached"
"""Starts the cause of a lost host to which no connection could be made."""


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    state: str
    queues: tuple[str, ...]
    nodes: tuple[str, ...] = ()
    """Those that it runs on."""
    named: tuple[str, ...] = ()
    """Those in its --nodelist."""
    user: str = ""
    reason: str = ""

    @classmethod
    def from_row(cls, row: list[str]) -> "Job":
        job, state, queues, nodes, named, user, reason = row
        return cls(job, state, tuple(queues.split(",")), hosts_in(nodes), hosts_in(named), user, reason)


class Reservation(NamedTuple):
    name: str
    queue: str
    nodes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LiveNode:
    states: frozenset[str] = frozenset({"IDLE"})
    reason: str = ""
    problem: str = ""
    """Why it fails verification."""
    set_by: str = ""
    """The user who set the reason. Slurm's own reasons are SlurmUser's."""
    set_at: str = ""
    """When, as scontrol prints it."""
    has_room: bool = True
    """Whether a small job would fit beside those that run on it."""
    is_refusal: bool = False
    """Whether the reason is Slurm's for a registration."""

    @property
    def in_service(self) -> bool:
        """Nobody has drained it or set it down, and it answers or is powered down."""
        return not self.problem and self.states.isdisjoint(OUT_OF_SERVICE)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "LiveNode":
        signature = data.get("set_by", ""), data.get("set_at", "")
        flags = data.get("has_room", True), data.get("is_refusal", False)
        return cls(frozenset(data["states"]), data["reason"], data["problem"], *signature, *flags)


@dataclass(frozen=True)
class Live:
    """One complete reading of the controller."""

    runs_files: bool
    """Whether it runs the slurm.conf that is on its disk."""
    partitions: Mapping[str, Mapping[str, str]]
    nodes: Mapping[str, LiveNode]
    jobs: tuple[Job, ...] = ()
    reservations: tuple[Reservation, ...] = ()

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Live":
        nodes = {name: LiveNode.from_dict(node) for name, node in data["nodes"].items()}
        reservations = tuple(Reservation(name, queue, hosts_in(hosts)) for name, queue, hosts in data["reservations"])
        return cls(data["runs_files"], data["partitions"], nodes, tuple(map(Job.from_row, data["jobs"])), reservations)


class Answer(NamedTuple):
    status: int
    output: str
    error: str


@dataclass(frozen=True)
class ControllerView:
    state: State = field(default_factory=State)
    files: Mapping[str, str] = field(default_factory=dict)
    """Slurm's files on its disk, by path."""
    live: Live | None = None
    """None if slurmctld did not answer, which must never pass for a cluster without jobs."""
    down_reason: str = ""
    """Why `live` is None."""
    program: str = ""
    """The path of the slurmctld that is running."""
    lock: Mapping[str, Any] | None = None
    secrets: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    answers: Mapping[str, Answer] = field(default_factory=dict)
    """To the subjects' queries, by the name of each."""
    previewed: Mapping[str, str] = field(default_factory=dict)
    """The daemons that an upgrade runs ahead of their packages, each with its release."""


@dataclass(frozen=True, eq=False)
class HostView:
    """A reply of the observe module, without what only that one host can have. Hosts that are alike share one."""

    reply: Mapping[str, Any]

    @cached_property
    def platform(self) -> Platform | None:
        system = self.reply["system"]
        return find_platform(system["id"], system["version"], system.get("like", ()))

    @property
    def has_known_system(self) -> bool:
        return bool(known_platform(self.reply["system"]["id"], self.reply["system"]["version"]))

    @cached_property
    def installed_packaging(self) -> Packaging | None:
        """By the packages' own names: one maker's may provide another's."""
        own = {name for name, found in self.reply["packages"].items() if "provider" not in found}
        packagings = self.platform.packagings if self.platform else ()
        with_base = (packaging for packaging in packagings if packaging.base in own)
        with_any = (packaging for packaging in packagings if not own.isdisjoint(packaging.names))
        return next(with_base, None) or next(with_any, None)

    @cached_property
    def hardware(self) -> Hardware:
        return Hardware.from_dict(self.reply["hardware"])

    @cached_property
    def installed_slurm(self) -> SlurmVersion | None:
        return _release(self.reply["slurm"]["installed"])

    def offered_slurm(self, names: Iterable[str]) -> SlurmVersion | None:
        """The release that the first of these packages to be offered would bring. None on a host that has Slurm."""
        offered = self.reply["slurm"]["offered"]
        return _release(next((offered[name] for name in names if name in offered), None))

    @property
    def pending_restarts(self) -> Mapping[str, str]:
        """The units that have yet to restart or reload."""
        return self.reply["manifest"]["owed"]  # type: ignore[no-any-return]

    @property
    def lacks(self) -> Sequence[str]:
        """The packages that most hosts have, whose job nothing does here."""
        return self.reply["system"].get("lacks", ())  # type: ignore[no-any-return]

    def is_active(self, unit: str) -> bool:
        return bool(self.reply["units"].get(unit, {}).get("active"))


@dataclass(frozen=True)
class Observed:
    hosts: Mapping[str, HostView] = field(default_factory=dict)
    lost: Mapping[str, str] = field(default_factory=dict)
    """Hosts that could not be reached, or on which work failed, with the cause."""
    hostnames: Mapping[str, str] = field(default_factory=dict)
    clock_offsets: Mapping[str, float] = field(default_factory=dict)
    """Seconds by which each host's clock is known to be ahead of the control node's; negative if behind."""
    controller: ControllerView | None = None
    shell_output: str | None = None
    """The only reply of a controller on which Muster runs no module."""
    observations: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What each subject's observer returned."""
    secrets: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The secrets that config.yml refers to."""
    would_change: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each role of the admin's, by host, what it found to do in check mode."""
    failed_hooks: Mapping[str, str] = field(default_factory=dict)
    """The hosts on which one has failed in this run, or has broken jobs, with its name."""


@cache
def hosts_in(hostlist: str) -> tuple[str, ...]:
    """Slurm prints an empty list as nothing, or as (null)."""
    return tuple(expand(hostlist)) if hostlist and hostlist != "(null)" else ()


def _release(text: str | None) -> SlurmVersion | None:
    try:
        return SlurmVersion.parse(text) if text else None
    except ValueError:
        return None
