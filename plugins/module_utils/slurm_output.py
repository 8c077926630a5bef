"""Read what scontrol and squeue print. Delimited text is the one form that every release has.

The package links to this file as muster.slurm.output, so it imports no other module of the host agent.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

JOB_FORMAT = "%i|%T|%P|%N|%n|%u|%r"
"""No job name: a user could put a line break in it."""
ENDED = frozenset("BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT".split())  # noqa: SIM905
_PAIR = re.compile(r"(?:^| )(\w+)=(\S*)")
_REASON = re.compile(r" Reason=(.*?)(?: Comment=.*| Extra=.*)?$")
_SIGNED = re.compile(r"(.*) \[([^\[\]]+)@([^\[\]@]+)\]")
"""Slurm signs a reason with [user@time]. The last such pair counts, since the text may hold one too."""
_DERIVED = frozenset({"PartitionName", "TotalCPUs", "TotalNodes", "TRES"})
_RESTING = frozenset({"POWERED_DOWN", "POWERING_DOWN", "POWERING_UP", "FUTURE", "REBOOT_ISSUED"})
_OUT_OF_SERVICE = frozenset({"DRAIN", "DOWN", "FAIL", "INVALID_REG", "REBOOT_REQUESTED", "REBOOT_ISSUED"})
OWN_DRAIN = "muster:"
_TOO_LITTLE = ("Low RealMemory", "Low CPUs", "Low socket", "Low TmpDisk")
REGISTRATION_FAULTS = (*_TOO_LITTLE, "gres/", "Count of gres", "GresPlugin")
"""How slurmctld's own reasons start. In full, since an admin may well write "Low disk space"."""


class Job(NamedTuple):
    """The fields of JOB_FORMAT. JSON makes it a list."""

    id: str
    state: str
    queues: str
    nodes: str
    named: str
    user: str
    reason: str


class Reason(NamedTuple):
    text: str = ""
    set_by: str = ""
    set_at: str = ""


def records(text: str, key: str) -> list[tuple[dict[str, str], str]]:
    lines = (line for line in text.splitlines() if line.startswith(f"{key}="))
    # Free text comes last and may look like more pairs, so the first of a key counts.
    return [(dict(reversed(_PAIR.findall(line))), line) for line in lines]


def partitions(text: str) -> dict[str, dict[str, str]]:
    return {
        record["PartitionName"]: {key: value for key, value in record.items() if key not in _DERIVED}
        for record, _ in records(text, "PartitionName")
    }


def _problem(states: set[str], reason: str, registered: bool) -> str:
    """Why a node fails verification. One that an admin took out, or that is powered down, passes."""
    if states & _RESTING:
        return ""
    if "INVALID_REG" in states:
        return f"has less than its definition says: {reason}"
    if reason and not reason.startswith((OWN_DRAIN, "Not responding", *REGISTRATION_FAULTS)):
        return ""
    if states & {"NOT_RESPONDING", "DOWN"}:
        return "does not respond to the controller"
    return "" if registered and "UNKNOWN" not in states else "has not registered with the controller"


def node_states(record: dict[str, str]) -> set[str]:
    state = record.get("State", "")
    return set(state.rstrip("*").split("+")) | ({"NOT_RESPONDING"} if state.endswith("*") else set())


def node_reason(line: str, states: set[str]) -> Reason:
    """Without accounting, Slurm 24.11 goes on showing the reason of a node that is back in service.

    Taking that for a drain would resume the node again, and Slurm can lose a job that it starts there in that moment.
    """
    found = _REASON.search(line)
    if not found or not states & _OUT_OF_SERVICE:
        return Reason()
    signed = _SIGNED.match(found[1])
    return Reason(signed[1].strip(), signed[2], signed[3]) if signed else Reason(found[1].strip())


def just_resumed(text: str) -> list[str]:
    """Resuming a node makes slurmctld forget its boot time, and show it as silent until it has answered a ping."""
    if "BootTime=None" not in text:
        return []
    return [
        record["NodeName"]
        for record, _ in records(text, "NodeName")
        if record.get("BootTime") == "None"
        and record.get("SlurmdStartTime") != "None"
        and node_states(record) & {"NOT_RESPONDING", "DOWN", *_RESTING} == {"NOT_RESPONDING"}
    ]


def nodes(text: str) -> dict[str, dict[str, Any]]:
    found = {}
    for record, line in records(text, "NodeName"):
        states = node_states(record)
        reason = node_reason(line, states)
        found[record["NodeName"]] = {
            "states": sorted(states),
            "reason": reason.text,
            "set_by": reason.set_by,
            "set_at": reason.set_at,
            "problem": _problem(states, reason.text, record.get("SlurmdStartTime") != "None"),
        }
    return found


def jobs(text: str) -> list[Job]:
    """Those that have not ended."""
    width = len(Job._fields)
    rows = (line.split("|", width - 1) for line in text.splitlines())
    found = (Job(*row) for row in rows if len(row) == width)
    return [job for job in found if job.state not in ENDED]


def reservations(text: str) -> list[list[str]]:
    keys = ("ReservationName", "PartitionName", "Nodes")
    return [[record.get(key, "").replace("(null)", "") for key in keys] for record, _ in records(text, keys[0])]


def runs_local_file(config: str) -> bool:
    """Whether the controller runs the slurm.conf that scontrol read: it compares their hashes."""
    return bool(re.search(r"^HASH_VAL\s*= Match", config, re.MULTILINE))
