"""Run programs on a managed host."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_KEPT = ("HOME", "http_proxy", "https_proxy", "no_proxy")
_LINES_SHOWN = 12


class HostError(Exception):
    """Work on this host failed. The message says which, and why."""


def attempt(
    argv: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Never raises. The environment is clean, since variables such as SQUEUE_USERS would hide jobs."""
    clean = {"PATH": _PATH, "LC_ALL": "C.UTF-8", **{key: os.environ[key] for key in _KEPT if key in os.environ}}
    try:
        return subprocess.run(
            argv,
            input=stdin,
            env={**clean, **(env or {})},
            cwd="/",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except OSError as error:
        return subprocess.CompletedProcess(argv, 127, "", f"{argv[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(argv, 124, "", f"{argv[0]}: no answer in {timeout} s")


def error_text(result: subprocess.CompletedProcess[str]) -> str:
    lines = (result.stderr.strip() or result.stdout.strip() or f"exit status {result.returncode}").splitlines()
    return "\n".join([line for line, _ in groupby(lines)][-_LINES_SHOWN:])


def run(argv: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None, doing: str = "") -> str:
    result = attempt(argv, stdin, env)
    if result.returncode:
        raise HostError(f"could not {doing or 'run ' + ' '.join(argv)}: {error_text(result)}")
    return result.stdout


def wait_until(obstacle: Callable[[], str], seconds: float, longest_pause: float = 0.5) -> str:
    """Poll until `obstacle` names none. Gives the last one if time runs out."""
    deadline = time.monotonic() + seconds
    pause = 0.05
    while (found := obstacle()) and time.monotonic() < deadline:
        time.sleep(max(0.0, min(pause, deadline - time.monotonic())))
        pause = min(pause * 1.5, longest_pause)
    return found
