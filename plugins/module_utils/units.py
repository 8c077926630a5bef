"""systemd's units."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from typing import Any

from . import files
from .process import HostError, attempt, complaint, run

_BOOTED = "/run/systemd/system"
_TROUBLE = re.compile(r"fatal|error|fail", re.IGNORECASE)
_NOISE = re.compile(r"\.service|Configured MailProg|Job accounting information|Even though we are collecting")
"""systemd's own lines, and errors that a healthy Slurm logs at every start."""
_LINES_SHOWN = 6


def booted() -> bool:
    """False in an image that is being built."""
    return os.path.isdir(_BOOTED)


def properties(shown: str) -> dict[str, str]:
    """Of one unit, from `systemctl show`."""
    return dict(line.partition("=")[::2] for line in shown.splitlines())


def describe(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    wanted = sorted(set(names))
    if not wanted or not booted():
        return {}
    shown = run(["systemctl", "show", "--property=ActiveState,UnitFileState,NeedDaemonReload", "--", *wanted])
    states = {}
    for index, paragraph in enumerate(shown.strip().split("\n\n")):
        values = properties(paragraph)
        states[wanted[index]] = {
            "active": values.get("ActiveState") in ("active", "reloading"),
            "enabled": values.get("UnitFileState") in ("enabled", "static", "alias", "indirect", "generated"),
            "stale": values.get("NeedDaemonReload") == "yes",
        }
    return states


def is_active(name: str) -> bool:
    return attempt(["systemctl", "is-active", "--quiet", name]).returncode == 0


def last_words(name: str, since: float, log_file: str = "") -> str:
    """The daemon's own error lines, from its log or from the journal."""
    attempt(["journalctl", "--sync"], timeout=10)
    journal = attempt(["journalctl", "--unit", name, "--since", f"@{since:.3f}", "--output=cat", "--no-pager"])
    logged = attempt(["tail", "-n", "40", log_file]).stdout if log_file and files.describe(log_file) else ""
    started = time.strftime("[%Y-%m-%dT%H:%M:%S", time.localtime(since))
    recent = [line for line in logged.splitlines() if line.startswith("[") and line >= started]
    said = journal.stdout.splitlines()
    errors = [[line for line in lines if _TROUBLE.search(line) and not _NOISE.search(line)] for lines in (recent, said)]
    # The journal can lag behind a daemon's death, and the log lacks what came before it was opened.
    best = max(errors, key=lambda lines: (any("fatal" in line for line in lines), bool(lines)))
    return "\n".join(list(dict.fromkeys(best or said))[-_LINES_SHOWN:])


def command(action: str, name: str, log_file: str = "") -> None:
    since = time.time()
    if action in ("start", "restart"):
        attempt(["systemctl", "reset-failed", name])
    result = attempt(["systemctl", action, name])
    if result.returncode:
        raise HostError(f"{name} did not {action}: {last_words(name, since, log_file) or complaint(result)}")
