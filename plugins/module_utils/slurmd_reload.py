"""Whether slurmd has taken new files after a reconfigure.

From 23.11 it starts a successor for that. If the successor fails, the old one goes on with the old files and nobody is
told, until the next restart leaves the node dead. A node can also miss the controller's message, which is sent once.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from hashlib import sha256

from . import files, units
from .process import HostError, attempt, wait_until
from .slurm import Slurm, processes_named

_UNASKED_SECONDS = 5
"""For the controller's message, which a node may have missed."""
_SECONDS = 90
_FETCHED = "/run/slurm/conf"


def _main_process() -> str:
    return f"/proc/{units.main_pid('slurmd')}"


def _started(process: str) -> float:
    try:
        fields = files.read_text(f"{process}/stat").rpartition(")")[2].split()
    except ProcessLookupError:
        return 0
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    # Ticks are rounded down.
    return booted + (int(fields[19]) + 1) / os.sysconf("SC_CLK_TCK") if fields else 0


def _has_missed_files(digests: Mapping[str, str]) -> bool:
    """On a configless node."""

    def obstacle() -> str:
        fetched = ((name, files.read(f"{_FETCHED}/{name}")) for name in digests)
        return next((name for name, data in fetched if data and sha256(data).hexdigest() != digests[name]), "")

    return bool(wait_until(obstacle, _UNASKED_SECONDS))


def expect_new_files(slurm: Slurm, served: Mapping[str, str]) -> None:
    """`served` has the digests of what the controller gives a configless node."""
    if "SLURM_CONF" not in slurm.env and _has_missed_files(served):
        slurm.ensure("slurmd", restart=True)
        return
    # Without this flag slurmd keeps its process, so nothing shows what it has read. It dies of bad files.
    if "--systemd" not in files.read_text(f"{_main_process()}/cmdline"):
        attempt(["systemctl", "reload", "slurmd"])
        slurm.ensure("slurmd", restart=False)
        return
    folder = slurm.directory if "SLURM_CONF" in slurm.env else _FETCHED
    paths = filter(os.path.exists, (f"{folder}/{name}.conf" for name in ("slurm", "gres", "cgroup")))
    written = min(time.time(), max(map(os.path.getmtime, paths), default=0))

    def obstacle() -> str:
        return "" if _started(_main_process()) >= written else "slurmd did not take the new configuration"

    def obstacle_or_failure() -> str:
        if (found := obstacle()) and "fatal: " in (said := slurm.recent_errors("slurmd", written)):
            raise HostError(f"{found}: {said}")
        return found

    if wait_until(obstacle, _UNASKED_SECONDS) and obstacle_or_failure():
        if len(processes_named("slurmd")) == 1:
            attempt(["systemctl", "reload", "slurmd"])
        if found := wait_until(obstacle_or_failure, _SECONDS):
            raise HostError(f"{found}: {slurm.recent_errors('slurmd', written)}")
