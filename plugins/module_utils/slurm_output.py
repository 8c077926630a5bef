"""Read what scontrol and squeue print. Delimited text is the one form that every release has.

The package links to this file as muster.slurm.output, so it imports no other module of the host agent.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple

JOB_FORMAT = "%v|%i|%T|%P|%N|%n|%u|%r"
"""No job name: a user could put a line break in it."""
ENDED = frozenset("BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT".split())  # noqa: SIM905
_PAIR = re.compile(r"(?:^| )(\w+)=(\S*)")
_REASON = re.compile(r" Reason=(.*?)(?:(?<=\]) (?:Comment|Extra)=.*)?$")
_SIGNED = re.compile(r"(.*) \[([^\[\]]+)@([^\[\]@]+)\]")
"""Slurm signs a reason with [user@time]. The last such pair counts, since the text may hold one too."""
_DERIVED = frozenset({"PartitionName", "TotalCPUs", "TotalNodes", "TRES"})
_RESTING = frozenset({"POWERED_DOWN", "POWERING_DOWN", "POWERING_UP", "FUTURE", "REBOOT_ISSUED"})
OUT_OF_SERVICE = frozenset({"DRAIN", "DOWN", "FAIL", "INVALID_REG", "REBOOT_REQUESTED", "REBOOT_ISSUED"})
TEST_RESERVATION = "muster-test"
"""Muster's own, for the seconds that its test jobs take."""
CHECK_RESERVATION = "muster-check-"
"""With a node's name. It keeps users' jobs off that node until it has passed its tests."""
_TEST_JOB_MEGABYTES = 100
DRAINS_KEY = "drains"
"""Of the record of drains, in the controller's state."""
FOR_A_CHANGE = "muster: config change"
FOR_MAINTENANCE = "muster: maintenance"
FOR_AN_UPGRADE = "muster: Slurm upgrade"
PASSING_DRAINS = (FOR_A_CHANGE, FOR_MAINTENANCE, FOR_AN_UPGRADE)
_SILENCE = "Not responding"
_REGISTRATION_FAULTS = (
    *("Low RealMemory", "Low CPUs", "Low socket", "Low TmpDisk", "CoreSpec differ", "Reported active features"),
    *("gres/", "Count of gres", "GresPlugin", "Could not unpack gres data", "RestrictedCoresPerGPU"),
    *("Failed to parse dynamic_conf", "Failed to set topology"),
)
"""How slurmctld's reason starts when it refuses a registration: every such text of its node_mgr.c and gres.c."""

Holder = Literal["muster", "slurm", "other"]


class Job(NamedTuple):
    """The fields of JOB_FORMAT after the reservation. JSON makes it a list."""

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


def without_silence(reason: str) -> str:
    """From 23.02 Slurm adds to the reason of a node that falls silent, and signs the whole as its own."""
    return reason.removesuffix(f" : {_SILENCE}")


def set_down_by_slurm(states: Collection[str], reason: Reason, slurm_user: str) -> bool:
    """For its silence or a reboot, and with nobody's drain on top."""
    its_words = reason.text.rpartition(" : ")[2] in (_SILENCE, "Node unexpectedly rebooted")
    return its_words and reason.set_by == slurm_user and OUT_OF_SERVICE.intersection(states) == {"DOWN"}


def is_refusal(states: Collection[str], reason: Reason, slurm_user: str) -> bool:
    """Whether the reason is Slurm's for a registration, which may since have been mended."""
    return reason.set_by == slurm_user and ("INVALID_REG" in states or reason.text.startswith(_REGISTRATION_FAULTS))


def holder(
    name: str, states: Collection[str], reason: Reason, record: Mapping[str, Any] | None, slurm_user: str
) -> Holder:
    """Who keeps a node out of service. Anybody can write any text, so text alone makes it nobody's.

    In `record`, `own` has the reasons that Muster gave each node. `registering` are the nodes that it redefined, or saw
    Slurm refuse. `others` were somebody else's then, each with its reason or else True: from 23.02 Slurm overwrites
    that if it refuses the node.
    """
    known, text = record or {}, without_silence(reason.text)
    # The first release kept no record. Until a cluster has one, its words from root have to do.
    given = PASSING_DRAINS if record is None else known.get("own", {}).get(name, ())
    if "DRAIN" in states and text in given and reason.set_by == ("root" if text == reason.text else slurm_user):
        return "muster"
    expected = "INVALID_REG" in states or name in known.get("registering", ())
    if expected and is_refusal(states, reason, slurm_user) and name not in known.get("others", ()):
        return "slurm"
    return "slurm" if set_down_by_slurm(states, reason, slurm_user) else "other"


def without_nodes(record: Mapping[str, Any], serving: Collection[str]) -> dict[str, Any]:
    """The record of drains, once these nodes are back in service."""
    parts = {key: record.get(key, {}) for key in ("own", "registering")}
    return {
        **record,
        **{key: {name: part[name] for name in part if name not in serving} for key, part in parts.items()},
    }


def by_resuming_state(states: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """UNDRAIN, unless Slurm has also set the node down, as it does for a reboot."""
    found: dict[str, list[str]] = {}
    for name, own in states.items():
        found.setdefault("RESUME" if "DOWN" in own and _RESTING.isdisjoint(own) else "UNDRAIN", []).append(name)
    return found


def too_small(cause: str) -> str:
    return f"has less than its definition says: {cause}"


def _problem(states: set[str], reason: str, registered: bool) -> str:
    if "INVALID_REG" in states:
        return too_small(reason)
    if "NOT_RESPONDING" in states:
        return "does not respond to the controller"
    return "" if registered and "UNKNOWN" not in states else "has not registered with the controller"


def _has_room(record: dict[str, str]) -> bool:
    def amount(key: str) -> int:
        return int(value) if (value := record.get(key, "")).isdigit() else 0

    cpus = amount("CPUEfctv" if "CPUEfctv" in record else "CPUTot") - amount("CPUAlloc")
    memory = amount("RealMemory") - amount("MemSpecLimit") - amount("AllocMem")
    return cpus > 0 and (memory >= _TEST_JOB_MEGABYTES or not amount("AllocMem"))


def node_states(record: dict[str, str]) -> set[str]:
    state = record.get("State", "")
    return set(state.rstrip("*").split("+")) | ({"NOT_RESPONDING"} if state.endswith("*") else set())


def shown_reason(line: str) -> Reason:
    if " Reason=" not in line or not (found := _REASON.search(line)):
        return Reason()
    signed = _SIGNED.match(found[1])
    return Reason(signed[1].strip(), signed[2], signed[3]) if signed else Reason(found[1].strip())


def node_reason(line: str, states: set[str]) -> Reason:
    """Without accounting, Slurm 24.11 goes on showing the reason of a node that is back in service.

    Taking that for a drain would resume the node again, and Slurm can lose a job that it starts there in that moment.
    """
    return shown_reason(line) if states & OUT_OF_SERVICE else Reason()


def just_resumed(text: str) -> list[str]:
    """Resuming a node makes slurmctld forget its boot time, and show it as silent until it has answered a ping."""
    if "BootTime=None" not in text:
        return []
    return [
        record["NodeName"]
        for record, _ in records(text, "NodeName")
        if record.get("BootTime") == "None"
        and record.get("SlurmdStartTime") != "None"
        and node_states(record) & {"NOT_RESPONDING", "DOWN", "DRAIN", *_RESTING} == {"NOT_RESPONDING"}
    ]


def nodes(
    text: str,
    drains: Mapping[str, Any] | None = None,
    slurm_user: str = "slurm",
    signed: Mapping[str, list[str]] | None = None,
) -> dict[str, dict[str, Any]]:
    """`problem` is why a node fails verification. One that an admin took out, or that is powered down, passes.

    `signed` has the text and time of reasons that were Slurm's own, which a reconfigure before 23.11 gives to root.
    """
    found = {}
    for record, line in records(text, "NodeName"):
        states = node_states(record)
        reason = node_reason(line, states)
        name = record["NodeName"]
        if signed and reason.set_by == "root" and signed.get(name) == [reason.text, reason.set_at]:
            reason = reason._replace(set_by=slurm_user)
        held_by = holder(name, states, reason, drains, slurm_user) if states & OUT_OF_SERVICE else ""
        passes, registered = held_by == "other" or states & _RESTING, record.get("SlurmdStartTime") != "None"
        found[name] = {
            "states": sorted(states),
            "reason": reason.text,
            "set_by": reason.set_by,
            "set_at": reason.set_at,
            "has_room": _has_room(record),
            "holder": held_by,
            "is_refusal": is_refusal(states, reason, slurm_user),
            "is_registered": registered,
            "problem": "" if passes else _problem(states, reason.text, registered),
        }
    return found


def jobs(text: str) -> list[Job]:
    """Those that have not ended. Not Muster's test jobs: one that is stuck must not hold up the rollback."""
    width = len(Job._fields)
    rows = (line.split("|", width) for line in text.splitlines())
    found = (Job(*row[1:]) for row in rows if len(row) == width + 1 and row[0] != TEST_RESERVATION)
    return [job for job in found if job.state not in ENDED]


def reservations(text: str) -> list[list[str]]:
    keys = ("ReservationName", "PartitionName", "Nodes")
    every = (record for record, _ in records(text, keys[0]))
    found = (
        own for own in every if own[keys[0]] != TEST_RESERVATION and not own[keys[0]].startswith(CHECK_RESERVATION)
    )
    return [[record.get(key, "").replace("(null)", "") for key in keys] for record in found]


def slurm_user(config: str) -> str:
    found = re.search(r"^SlurmUser\s*= ([^(\s]+)", config, re.MULTILINE)
    return found[1] if found else "slurm"


def release(config: str) -> tuple[int, int]:
    found = re.search(r"^SLURM_VERSION\s*= (\d+)\.(\d+)", config, re.MULTILINE)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def runs_local_file(config: str) -> bool:
    """Whether the controller runs the slurm.conf that scontrol read: it compares their hashes."""
    return bool(re.search(r"^HASH_VAL\s*= Match", config, re.MULTILINE))
