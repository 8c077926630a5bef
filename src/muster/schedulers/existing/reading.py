"""What the observation script printed."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from muster.clouds.cyclecloud.plan.state import ArrayState
from muster.errors import MusterError
from muster.plan.observed import Job
from muster.plan.state import FORMAT
from muster.schedulers.existing.scripts import STATE
from muster.slurm import output

_PART = re.compile(r"^@@begin (\S+)\n(.*?)\n@@end (\d+)$", re.MULTILINE | re.DOTALL)
_PARTS = ("state", "generator", "partitions", "jobs", "reservations", "by-hand")


@dataclass(frozen=True)
class Stored:
    """What the scheduler keeps for Muster."""

    array_state: ArrayState = field(default_factory=ArrayState)
    closed: tuple[str, ...] = ()
    """The queues that Muster closed, and so may reopen or delete."""
    regenerate: bool = False
    """Set before an array changes, and cleared once Slurm's files have followed."""

    def text(self) -> str:
        stored = {
            "format": FORMAT,
            "memory": self.array_state.to_dict(),
            "closed": self.closed,
            "regenerate": self.regenerate,
        }
        return json.dumps(stored, sort_keys=True)


@dataclass(frozen=True)
class Reading:
    stored: Stored
    generator: str
    """The program's path, or empty if the host has none."""
    partitions: Mapping[str, Mapping[str, str]]
    jobs: tuple[Job, ...]
    reservations: Mapping[str, str]
    """The name of one that refers to each queue."""
    by_hand: frozenset[str]
    """The partitions in files that the generator leaves alone."""

    @cached_property
    def states(self) -> dict[str, str]:
        return {name: shown.get("State", "UP") for name, shown in self.partitions.items()}


class Part(NamedTuple):
    """What one command of the script printed, and its exit status."""

    text: str
    status: int


def read_parts(output: str) -> dict[str, Part]:
    found = _PART.findall(output.replace("\r\n", "\n"))
    return {name: Part(text.strip(), int(status)) for name, text, status in found}


def read_scheduler(output: str, host: str) -> Reading:
    """All of it or MusterError: half a reply must not pass for an empty queue."""
    parts = read_parts(output)
    for name in _PARTS:
        text, status = parts.get(name, Part("the reply is cut short", 1))
        if status:
            cause = " ".join(text.split())[-300:]
            raise MusterError(f"cannot read the {name} of {host}: {cause}. Nothing is changed while Slurm is unknown")
    texts = {name: part.text for name, part in parts.items()}
    rows = (line.split("|") for line in texts["jobs"].splitlines())
    reservations = _records(texts["reservations"], "ReservationName").items()
    return Reading(
        _stored(texts["state"], host),
        texts["generator"],
        _records(texts["partitions"], "PartitionName"),
        tuple(Job.from_row([*row, "", ""]) for row in rows if len(row) == 5),
        {record.get("PartitionName", ""): name for name, record in reservations},
        frozenset(texts["by-hand"].split()),
    )


def _records(text: str, key: str) -> dict[str, dict[str, str]]:
    return {record[key]: record for record, _ in output.records(text, key)}


def _stored(text: str, host: str) -> Stored:
    if not text:
        return Stored()
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise MusterError(f"a newer Muster wrote {STATE} on {host}; upgrade Muster")
        return Stored(ArrayState.from_dict(data["memory"]), tuple(data["closed"]), data["regenerate"])
    except (ValueError, KeyError, TypeError) as error:
        remedy = "restore it, or move it away and apply with --adopt"
        raise MusterError(f"{STATE} on {host} is damaged ({error}); {remedy}") from None
