"""systemd's units."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from . import files
from .process import HostError, attempt, error_text, run

_BOOTED = "/run/systemd/system"
_CONFIG = "/etc/systemd/"
_PACKAGED = ("/usr/lib/systemd/system", "/lib/systemd/system")
MASKED = ("masked", "masked-runtime")
_TROUBLE = re.compile(r"fatal|error|fail", re.IGNORECASE)
_NOISE = re.compile(r"\.service|Configured MailProg|Job accounting information|Even though we are collecting")
"""systemd's own lines, and errors that a healthy Slurm logs at every start."""
_LINES_SHOWN = 6
_SIGTERM_SECONDS = 0.5


def booted() -> bool:
    """False in an image that is being built."""
    return os.path.isdir(_BOOTED)


def file_name(name: str) -> str:
    return name if name.endswith((".service", ".socket", ".timer", ".path", ".target", ".mount")) else f"{name}.service"


def packaged() -> set[str]:
    """The names of the unit files that packages have installed."""
    return {name for folder in filter(os.path.isdir, _PACKAGED) for name in os.listdir(folder)}


def notified_by(path: str, file: dict[str, Any]) -> dict[str, list[str]]:
    """The `restarts` and `reloads` that a change of the file calls for."""
    systemd = ["systemd"] if path.startswith(_CONFIG) else []
    return {"restarts": file.get("restarts", []), "reloads": [*file.get("reloads", ()), *systemd]}


def reload_systemd(pending: dict[str, str]) -> None:
    if "systemd" in pending and booted():
        run(["systemctl", "daemon-reload"])
    pending.pop("systemd", None)


def mask(action: str, name: str, state: str) -> None:
    """`action` is "mask" or "unmask", and `state` one of MASKED."""
    run(["systemctl", action, *(["--runtime"] if state == "masked-runtime" else []), name], doing=f"{action} {name}")


def properties(shown: str) -> dict[str, str]:
    """Of one unit, from `systemctl show`."""
    return dict(line.partition("=")[::2] for line in shown.splitlines())


def show(name: str, *keys: str) -> dict[str, str]:
    return properties(attempt(["systemctl", "show", f"--property={','.join(keys)}", name]).stdout)


def main_pid(name: str) -> str:
    return show(name, "MainPID").get("MainPID", "0")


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
            "state": values.get("UnitFileState", ""),
            "stale": values.get("NeedDaemonReload") == "yes",
        }
    return states


def is_active(name: str) -> bool:
    return attempt(["systemctl", "is-active", "--quiet", name]).returncode == 0


def recent_errors(name: str, since: float, log_file: str = "") -> str:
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


@contextlib.contextmanager
def repeating_sigterm(name: str) -> Iterator[None]:
    """For as long as systemd waits for the unit's process to end."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(_SIGTERM_SECONDS):
            unit = show(name, "SubState", "MainPID")
            if unit.get("SubState") == "stop-sigterm" and (pid := int(unit["MainPID"])):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def command(action: str, name: str, log_file: str = "") -> None:
    since = time.time()
    if action in ("start", "restart"):
        attempt(["systemctl", "reset-failed", name])
    result = attempt(["systemctl", action, name])
    if result.returncode:
        raise HostError(f"{name} did not {action}: {recent_errors(name, since, log_file) or error_text(result)}")
