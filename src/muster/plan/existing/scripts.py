"""The POSIX shell scripts that run on the scheduler, as root."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from muster.plan.model import InShell
from muster.render.cyclecloud.arrays import section
from muster.render.layout import prefix
from muster.render.templates import fill
from muster.site.model import Cluster

STATE = "/var/lib/muster/cyclecloud.json"
LOCK = "/run/muster/apply.json"
GENERATORS = (
    "azslurm",
    "/root/bin/azslurm",
    "/opt/azurehpc/slurm/venv/bin/azslurm",
    "/opt/cycle/slurm/cyclecloud_slurm.sh",
)
_ENDED = "BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT"
Command = Sequence[str]
"""A function of templates/cyclecloud/change.sh.j2, and its arguments."""


def _script(name: str, cluster: Cluster, **values: object) -> str:
    return fill(f"cyclecloud/{name}.sh", prefix=prefix(cluster), state=STATE, lock=LOCK, ended=_ENDED, **values)


def observation_script(cluster: Cluster) -> str:
    return _script("observe", cluster, generators=shlex.join(section(cluster).generator[:1] or GENERATORS))


def _changes(cluster: Cluster, commands: Iterable[Command]) -> str:
    return _script("change", cluster, commands=[shlex.join(command) for command in commands])


def _id(run_id: str) -> str:
    """As it stands in the lock's JSON."""
    return json.dumps({"id": run_id})[1:-1]


def stage(cluster: Cluster, run_id: str, commands: Iterable[Command]) -> InShell:
    return InShell(_changes(cluster, [("renew_lock", _id(run_id)), *commands]))


def take_lock_script(cluster: Cluster, holder: Mapping[str, Any], replaces: str | None) -> str:
    """`replaces` is the id of a holder that is known to be dead."""
    return _changes(cluster, [("take_lock", json.dumps(holder), _id(holder["id"]), _id(replaces or holder["id"]))])


def release_lock_script(cluster: Cluster, holder: Mapping[str, Any]) -> str:
    return _changes(cluster, [("release_lock", _id(holder["id"]))])
