"""Whether slurmd has taken new files after a reconfigure.

From 23.11 it starts a successor for that. If the successor fails, the old one goes on with the old files and nobody is
told, until the next restart leaves the node dead.
"""

from __future__ import annotations

import os
import time

from .. import files, units
from ..process import HostError, attempt, wait_until
from ..slurm import Slurm, processes_named

_UNASKED_SECONDS = 5
"""For the controller's message, which a node may have missed."""
_SECONDS = 90
_FETCHED = "/run/slurm/conf"


def _main_process() -> str:
    shown = attempt(["systemctl", "show", "--property=MainPID", "slurmd"]).stdout
    return f"/proc/{units.properties(shown).get('MainPID', '0')}"


def _started(process: str) -> float:
    try:
        fields = files.read_text(f"{process}/stat").rpartition(")")[2].split()
    except ProcessLookupError:
        return 0
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    # Ticks are rounded down.
    return booted + (int(fields[19]) + 1) / os.sysconf("SC_CLK_TCK") if fields else 0


def expect_new_files(slurm: Slurm) -> None:
    # Without this flag slurmd keeps its process, and dies of files that it cannot take.
    if "--systemd" not in files.read_text(f"{_main_process()}/cmdline"):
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
