"""Processes that belong to the lab and not to whoever started them."""

import fcntl
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from muster.errors import MusterError
from muster.lab import machine
from muster.lab.cgroups import Cgroup

# It joins its cgroups before it leaves its parent, so there is no moment at which `down` could miss it.
_DETACH = 'while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs" || exit; shift; done; shift; exec setsid --fork "$@"'


def start(argv: Sequence[str], cgroup: Cgroup, log: Path, env: Mapping[str, str], life: Path | None = None) -> None:
    """Start a daemon. It holds a lock on `life` for as long as it lives, which anybody can test without privileges."""
    cgroup.create()
    with log.open("ab") as output, open(life or os.devnull, "ab") as lock:
        if life:
            fcntl.flock(lock, fcntl.LOCK_EX)
        launcher = subprocess.run(
            ["/bin/sh", "-c", _DETACH, "sh", *cgroup.folders, "--", *argv],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lock.fileno()],
            cwd="/",
            env=env,
            umask=0o022,
        )
    if launcher.returncode != 0:
        raise MusterError(f"cannot start {argv[0]} in the lab:\n{log_tail(log)}")


def log_tail(log: Path) -> str:
    return machine.last_lines(log.read_text(errors="replace")) if log.exists() else ""
