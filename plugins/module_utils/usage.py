"""How full each queue is, from three calls to Slurm however large the cluster. For status and for the metrics."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from . import slurm_output

Record = dict[str, Any]
NODE_STATES = ("idle", "mixed", "allocated", "draining", "drained", "down", "starting", "off")
_IN_SERVICE = ("idle", "mixed", "allocated")
_JOB_FIELDS = {
    "id": "%i",
    "state": "%T",
    "queues": "%P",
    "nodes": "%N",
    "user": "%u",
    "cpus": "%C",
    "time": "%M",
    "reason": "%r",
    "name": "%j",
}


def read(ask: Callable[[Sequence[str]], str]) -> Record:
    # A job's name may hold anything, so each row starts with a mark that no user can know.
    mark = os.urandom(8).hex()
    layout = mark + "|".join(_JOB_FIELDS.values())
    found_nodes = nodes(ask(("scontrol", "--all", "--details", "--oneliner", "show", "node")))
    found_jobs = jobs(ask(("squeue", "--all", "--noheader", "--states=all", "--format", layout)), mark)
    partitions = slurm_output.partitions(ask(("scontrol", "--all", "--oneliner", "show", "partition")))
    return {"queues": queues(partitions, found_nodes, found_jobs), "nodes": found_nodes, "jobs": found_jobs}


def node_state(flags: set[str]) -> str:
    busy = bool(flags & {"MIXED", "ALLOCATED", "COMPLETING"})
    if "POWERING_UP" in flags:
        return "starting"
    if "DOWN" in flags or "INVALID_REG" in flags:
        return "down"
    if flags & {"DRAIN", "FAIL"}:
        return "draining" if busy else "drained"
    if flags & {"POWERED_DOWN", "POWERING_DOWN", "FUTURE"}:
        return "off"
    if flags & {"NOT_RESPONDING", "UNKNOWN", "REBOOT_ISSUED"}:
        return "down"
    return "allocated" if "ALLOCATED" in flags else "mixed" if busy else "idle"


def _resources(gres: str, name: str) -> int:
    bare = re.sub(r"\([^)]*\)", "", gres)
    return sum(int(entry.rpartition(":")[2]) for entry in bare.split(",") if re.fullmatch(rf"{name}:(.*:)?\d+", entry))


def _gpus_in_use(record: dict[str, str], total: int) -> int:
    """A card that is shared out is in use too. Before 23.02 Slurm does not say which, so the fewest are counted."""
    used = record.get("GresUsed", "")
    shared = 0
    for name in ("shard", "mps"):
        if by_card := re.findall(r"(\d+)/\d+", "".join(re.findall(rf"\b{name}:[^,]*?(\([\d/,]+\))", used))):
            shared += sum(count != "0" for count in by_card)
        elif shares := _resources(record.get("Gres", ""), name):
            shared += -(-_resources(used, name) * total // shares)
    return min(total, _resources(used, "gpu") + shared)


def nodes(text: str) -> list[Record]:
    found = []
    described = slurm_output.nodes(text)
    for record, _ in slurm_output.records(text, "NodeName"):
        name, gpus = record["NodeName"], _resources(record.get("Gres", ""), "gpu")
        flags = described[name]["states"]
        found.append(
            {
                "name": name,
                "state": node_state(set(flags)),
                "flags": flags,
                "reason": described[name]["reason"],
                "slurm": record.get("Version", ""),
                "address": record.get("NodeAddr", name),
                "queues": list(filter(None, record.get("Partitions", "").split(","))),
                "cpus": {"used": int(record["CPUAlloc"]), "total": int(record.get("CPUEfctv", record["CPUTot"]))},
                "gpus": {"used": _gpus_in_use(record, gpus), "total": gpus},
                "memory": {"used": int(record["AllocMem"]), "total": int(record["RealMemory"])},
            }
        )
    return found


def _tasks(job: str) -> int:
    """The waiting part of an array is one row, such as 7_[1-9:2,12%3]."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?(?::(\d+))?", job.partition("_[")[2].partition("%")[0])
    return sum(len(range(int(low), int(high or low) + 1, int(step or 1))) for low, high, step in ranges) or 1


def jobs(text: str, mark: str) -> list[Record]:
    found = []
    for row in text.split(mark)[1:]:
        job: Record = dict.fromkeys(_JOB_FIELDS, "")
        job.update(zip(_JOB_FIELDS, row.removesuffix("\n").split("|", len(_JOB_FIELDS) - 1)))
        if job["state"] not in slurm_output.ENDED:
            reason = "" if job["reason"] == "None" else job["reason"]
            cpus = int(job["cpus"]) if job["cpus"].isdigit() else 0
            found.append(
                {**job, "queues": job["queues"].split(","), "cpus": cpus, "reason": reason, "tasks": _tasks(job["id"])}
            )
    return found


def _amounts(members: list[Record], resource: str) -> dict[str, int]:
    """Free is what a job could have now, so not what lies unused on a node that is out of service."""
    serving = (node[resource] for node in members if node["state"] in _IN_SERVICE)
    return {
        "used": sum(node[resource]["used"] for node in members),
        "free": sum(amount["total"] - amount["used"] for amount in serving),
        "total": sum(node[resource]["total"] for node in members),
    }


def queues(partitions: dict[str, dict[str, str]], all_nodes: list[Record], all_jobs: list[Record]) -> list[Record]:
    members: dict[str, list[Record]] = {name: [] for name in partitions}
    counts: Counter[tuple[str, bool]] = Counter()
    for node in all_nodes:
        for name in members.keys() & node["queues"]:
            members[name].append(node)
    for job in all_jobs:
        for name in job["queues"]:
            counts[name, job["state"] == "PENDING"] += job["tasks"]
    return [
        {
            "name": name,
            "state": shown.get("State", "UP"),
            "nodes": len(members[name]),
            "running": counts[name, False],
            "pending": counts[name, True],
            "node_states": dict(Counter(node["state"] for node in members[name])),
            **{resource: _amounts(members[name], resource) for resource in ("cpus", "gpus", "memory")},
            "settings": shown,
        }
        for name, shown in partitions.items()
    ]
