"""A node's part in `muster maintain`. It records its own reboot, so a run that was cut off does not repeat it."""

from __future__ import annotations

import contextlib
import glob
from typing import Any

from . import files, packages
from .manifest import HOME
from .process import HostError, attempt, run, wait_until

_RECORD = f"{HOME}/last-maintenance"
_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_STEP_SECONDS = 10
_PROGRAMS_SHOWN = 5
REBOOT_DUE = "is due for its reboot"


def _job_steps() -> str:
    steps = []
    for path in glob.glob("/proc/[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if (title := files.read_text(path)).startswith("slurmstepd: ["):
                steps.append(title.partition("[")[2].partition("]")[0])
    return ", ".join(steps)


def attached() -> str:
    """The programs here whose job would end with them."""
    found = []
    for path in glob.glob("/proc/[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if (name := files.read_text(path).strip()) in ("srun", "salloc"):
                found.append(f"{name} (process {path.split('/')[2]})")
    return ", ".join(found[:_PROGRAMS_SHOWN])


def _has_rebooted(maintenance: str) -> bool:
    recorded, _, boot = files.read_text(_RECORD).partition(" ")
    return recorded == maintenance and boot != files.read_text(_BOOT_ID)


def _expect_no_job() -> None:
    if steps := wait_until(_job_steps, _STEP_SECONDS):
        raise HostError(f"still runs the job step {steps}, so it is not rebooted")


def prepare(maintenance: str, upgrade: bool, commands: list[dict[str, Any]], has_clients: bool = False) -> list[str]:
    if _has_rebooted(maintenance):
        return []
    _expect_no_job()
    if upgrade:
        packages.manager().upgrade()
    for command in commands:
        if attempt(command["check"]).returncode:
            run(command["run"], doing=command["name"])
    _expect_no_job()
    if has_clients and (programs := attached()):
        raise HostError(f"is not rebooted, as that would end the jobs of {programs}")
    files.write([files.Content(_RECORD, f"{maintenance} {files.read_text(_BOOT_ID)}".encode())])
    return [REBOOT_DUE]


def expect_reboot(maintenance: str) -> None:
    if not _has_rebooted(maintenance):
        raise HostError("did not reboot")
    # sshd answers before the other units are up.
    attempt(["systemctl", "is-system-running", "--wait"], timeout=900)
