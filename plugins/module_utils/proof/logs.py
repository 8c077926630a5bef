"""Errors that a daemon logs after a change, and did not log before it."""

from __future__ import annotations

import os
import re
import socket
import time
from collections.abc import Collection
from typing import Any

from ..process import attempt
from ..slurm import Slurm

_TAIL_BYTES = 1_000_000
_LINES_SHOWN = 5
_ERROR = re.compile(r"\b(?:error|fatal): .*")
_EXPECTED = re.compile(
    # At every start of a healthy Slurm.
    r"Configured MailProg|Even though we are collecting|Job accounting information|Could not open \w+ state file"
    r"|Could not open (trigger|reservation|job|node) state|NOTE: Trying backup state|read_slurm_conf: default partition"
    r"|No fed_mgr state file"
    r"|_shutdown_bu_thread|Node configuration differs from hardware|Thread count \(\d+\) not multiple"
    r"|MPI: Cannot create context|mpi/pmix|Couldn't load specified plugin name for mpi/pmix"
    # A job was cancelled, or ended before one of its steps.
    r"|CANCELLED AT \S+ (DUE to SIGNAL \w+ )?\*\*\*"
    # A node that has become configless keeps its files until it is idle.
    r"|Running with local config file"
    # While daemons restart, or for the moment that they have different files.
    r"|different slurm\.conf|Connection (refused|reset)|Unable to (contact|register)|Zero Bytes|not responding"
    r"|Socket timed out|Transport endpoint|slurm_receive_msg|Unexpected missing socket|Broken pipe"
)


def last_lines(slurm: Slurm, daemon: str) -> list[str]:
    """Each begins with its time, in brackets."""
    path = slurm.logs[daemon].replace("%h", socket.gethostname()).replace("%n", socket.gethostname())
    if os.path.isfile(path):
        return attempt(["tail", "-c", str(_TAIL_BYTES), path]).stdout.splitlines()
    journal = attempt(["journalctl", "--unit", daemon, "--lines=5000", "--output=short-iso", "--no-pager"])
    return [f"[{line}" for line in journal.stdout.splitlines()]


def errors_since(lines: list[str], since: float, gone: Collection[str] = ()) -> list[str]:
    """slurmctld complains of each node and queue that is `gone`, and of the ended jobs that had them."""
    start = time.strftime("[%Y-%m-%dT%H:%M:%S", time.localtime(since))
    known, new = set(), {}
    for line in lines:
        if line[1:5].isdigit() and (found := _ERROR.search(line)) and not _EXPECTED.search(line):
            kind = re.sub(r"\d+", "", found[0])
            if line < start:
                known.add(kind)
            elif kind not in known and not any(word in gone for word in re.findall(r"[\w.-]+", found[0])):
                new[kind] = found[0]
    return list(new.values())[:_LINES_SHOWN]


def new_errors(slurm: Slurm, daemon: str, since: float, gone: Collection[str] = ()) -> list[dict[str, Any]]:
    errors = errors_since(last_lines(slurm, daemon), since, set(gone))
    return [{"warning": f"{daemon} logged a new {line}"} for line in errors]
