"""What pending jobs and reservations ask for, in more detail than the list of jobs has."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from muster.plan.observed import Answer, Job, hosts_in
from muster.render import layout
from muster.site.model import Cluster
from muster.slurm.output import records
from muster.slurm.times import parse_duration

QUERY = "pending jobs"
FIELDS = (
    *("JobArrayID", "GroupName", "Account", "QOS", "AllocNodes", "Reservation", "TimeLimit", "MinTime"),
    *("NumNodes", "MaxNodes", "NumCPUs", "MinCPUs", "cpus-per-task", "MinMemory", "MinTmpDisk", "tres-alloc"),
    *("tres-per-node", "tres-per-socket", "tres-per-task", "tres-per-job", "Feature", "Licenses", "OverSubscribe"),
    "BatchFlag",
)
# A user can put a line break or a bar into an account's name, but cannot guess the mark that ends each field.
# Asking a controller that is not there takes many seconds.
_SCRIPT = """
grep -qsx slurmctld /proc/[0-9]*/comm || exit
read -r mark < /proc/sys/kernel/random/uuid
mark="<$mark>"
echo "$mark"
jobs=$({bin}/squeue --all --noheader --noconvert --states=PENDING --Format="{fields}") || exit
printf '%s\\n%s\\n' "$jobs" "$mark$mark!"
[ -z "$jobs" ] || {bin}/squeue --all --noheader --states=PENDING --format="%i$mark%x$mark" || exit
echo "$mark$mark!"
{bin}/scontrol --oneliner show reservation || exit
echo "$mark$mark!"
[ -z "$jobs" ] || for group; do getent group -- "$group" || echo "$group:"; done
"""
_NOTHING = ("", "(null)", "N/A")
_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40, "P": 2**50}

Counts = tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Needs:
    """The defaults are those of the least job there can be."""

    user: str = ""
    group: str = ""
    account: str = ""
    qos: str = ""
    submit_host: str = ""
    reservation: str = ""
    seconds: float = 0
    """Infinite for no limit."""
    nodes: int = 1
    most_nodes: int = 0
    """0 for any number."""
    cpus: int = 1
    cpus_per_node: int = 1
    memory: int = 0
    """Megabytes, for each CPU or else for each node."""
    memory_is_per_cpu: bool = False
    has_default_memory: bool = False
    """Then it follows its queue's default until it starts."""
    node_memory: int = 0
    """What a node must have for it, whatever it then takes."""
    is_exclusive: bool = False
    disk: int = 0
    billing: int = 0
    gres_per_node: Counts = ()
    gres: Counts = ()
    """In all. Each name is `gpu` or `gpu:a100`."""
    features: str = ""
    licenses: Counts = ()
    named: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    is_interactive: bool = False
    """An srun or salloc waits for it, which has read slurm.conf already."""
    is_exempt: bool = False
    """From its queue's time limit and lists of who may use it, as by a QOS or a parent account."""


class Reserved(NamedTuple):
    name: str
    nodes: tuple[str, ...]
    licenses: Counts
    has_cores: bool


@dataclass(frozen=True)
class Details:
    jobs: Mapping[str, Sequence[Needs]] = field(default_factory=dict)
    """An array is under its own id, as its tasks' ids change while it runs."""
    reservations: Mapping[str, Reserved] = field(default_factory=dict)
    groups: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The listed members of the groups that queues admit."""
    asked: bool = False

    def of(self, job: Job) -> Sequence[Needs] | None:
        """None for a job that the controller was asked about and did not describe, as it came a moment later."""
        found = self.jobs.get(job.id.partition("_")[0]) if self.asked else [Needs()]
        return found and [replace(needs, user=job.user, named=job.named) for needs in found]


def queries(cluster: Cluster) -> dict[str, Sequence[str]]:
    options = (item for queue in cluster.queues for item in queue.config.slurm.items())
    groups = {name for key, value in options if key.lower() == "allowgroups" and value for name in value.split(",")}
    fields = ",".join(f"{name}:0$mark" for name in FIELDS)
    script = _SCRIPT.format(bin=shlex.quote(f"{layout.prefix(cluster)}/bin"), fields=fields)
    return {QUERY: ("/bin/sh", "-c", script, "sh", *sorted(groups))}


def amount(text: str, unit: int = 1) -> int:
    """A leading number, in units of `unit`."""
    found = re.match(r"(\d+(?:\.\d+)?)([KMGTP]?)", text.upper())
    return int(float(found[1]) * (_UNITS[found[2]] / unit if found[2] else 1)) if found else 0


def counts(text: str) -> Counts:
    """From `gpu:a100:2,fpga`, in the spelling of any release, or from a list of licences."""
    found: dict[str, int] = defaultdict(int)
    for entry in filter(None, re.split("[,;]", text)):
        parts = re.split("[:=*]", re.sub(r"^gres[:/]|\(.*\)|:no_consume", "", entry))
        has_count = len(parts) > 1 and re.fullmatch(r"\d+[KMGTP]?", parts[-1].upper())
        found[":".join(parts[:-1] if has_count else parts)] += amount(parts[-1]) if has_count else 1
    return tuple(found.items())


def _seconds(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError:
        return float("inf") if text == "INVALID" else 0  # squeue calls more than a year invalid.
    return float("inf") if seconds is None else seconds


def _gres(text: str) -> Counts:
    """From 23.11 these lists also have CPUs and licences."""
    return counts(",".join(entry for entry in text.split(",") if not re.match(r"cpu[:=]|license[:/]", entry)))


def _needs(row: Mapping[str, str], excluded: str) -> Needs:
    nodes, cpus = max(1, amount(row["NumNodes"])), max(1, amount(row["NumCPUs"]))
    memory = amount(row["MinMemory"], _UNITS["M"])
    totals = dict(entry.partition("=")[::2] for entry in row["tres-alloc"].split(","))
    tasks = cpus // max(1, amount(row["cpus-per-task"]))
    per_task = _gres(row["tres-per-task"])
    per_node = (*_gres(row["tres-per-node"]), *_gres(row["tres-per-socket"]))
    per_job = _gres(row["tres-per-job"])
    return Needs(
        group=row["GroupName"],
        account=row["Account"].lower(),
        qos=row["QOS"].lower(),
        submit_host=row["AllocNodes"],
        reservation=row["Reservation"],
        seconds=_seconds(row["MinTime"]) or _seconds(row["TimeLimit"]),
        nodes=nodes,
        most_nodes=amount(row["MaxNodes"]),
        cpus=cpus,
        cpus_per_node=max(1, amount(row["MinCPUs"])),
        memory=memory,
        # squeue does not say which it is, but the total does.
        memory_is_per_cpu=cpus > nodes and amount(totals.get("mem", ""), _UNITS["M"]) >= memory * cpus,
        is_exclusive=row["OverSubscribe"] == "NO",
        disk=amount(row["MinTmpDisk"], _UNITS["M"]),
        billing=amount(totals.get("billing", "")),
        gres_per_node=(*per_node, *per_task, *((name, 1) for name, _ in per_job)),
        gres=(*per_job, *((name, n * tasks) for name, n in per_task), *((name, n * nodes) for name, n in per_node)),
        features=row["Feature"],
        licenses=counts(row["Licenses"]),
        excluded=hosts_in(excluded),
        is_interactive=row["BatchFlag"] == "0",
    )


def _rows(text: str, mark: str, width: int) -> Iterator[list[str]]:
    cells = ["" if (cell := raw.strip()) in _NOTHING else cell for raw in text.split(mark)]
    return (cells[start : start + width] for start in range(0, len(cells) - width, width))


def read_details(answers: Mapping[str, Answer]) -> Details:
    if (answer := answers.get(QUERY)) is None:
        return Details()
    if answer.status:
        return Details(asked=True)
    mark, _, rest = answer.output.partition("\n")
    listing, exclusions, reserved, members = rest.split(f"\n{mark}{mark}!") if rest else [""] * 4
    excluded = {job.partition("_")[0]: nodes for job, nodes in _rows(exclusions, mark, 2)}
    jobs: dict[str, list[Needs]] = defaultdict(list)
    known: dict[tuple[str, ...], Needs] = {}
    for cells in _rows(listing, mark, len(FIELDS)):
        job = cells[0].partition("_")[0]
        key = *cells[1:], excluded.get(job, "")
        if key not in known:
            known[key] = _needs(dict(zip(FIELDS, cells, strict=True)), key[-1])
        if known[key] not in jobs[job]:
            jobs[job].append(known[key])
    reservations = {
        record["ReservationName"]: Reserved(
            record["ReservationName"],
            hosts_in(record.get("Nodes", "")),
            counts(record.get("Licenses", "").replace("(null)", "")),
            "CoreIDs" in record,
        )
        for record, _ in records(reserved, "ReservationName")
    }
    lines = (line.split(":") for line in members.splitlines() if line)
    return Details(jobs, reservations, {line[0]: frozenset(line[-1].split(",")) for line in lines}, asked=True)
