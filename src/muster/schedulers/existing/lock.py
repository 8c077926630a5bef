"""The lock on an existing scheduler. It names its holder as the lock on Muster's own controller does."""

import json
from collections.abc import Mapping
from types import UnionType
from typing import Any

from muster.errors import MusterError
from muster.plan.model import InShell
from muster.schedulers.existing.reading import Part, read_parts
from muster.schedulers.existing.scripts import LOCK, in_shell, mark
from muster.site.model import Cluster

_SHAPE: Mapping[str, type | UnionType] = {
    "id": str,
    "name": str,
    "machine": str,
    "user": int,
    "pid": int,
    "birth": str | None,
}


def _read(output: str) -> dict[str, Any] | None:
    """ValueError says what is wrong with a damaged lock."""
    text, status = read_parts(output).get("lock", Part("", 0))
    # A lock that is released while the script reads it gives a status.
    if status or not text:
        return None
    idle, _, stored = text.partition("\n")
    try:
        holder = json.loads(stored)
    except (ValueError, RecursionError):
        raise ValueError("it is cut short, or not JSON" if stored else "it is empty") from None
    for key, kind in _SHAPE.items():
        if not isinstance(holder, dict) or key not in holder or not isinstance(holder[key], kind):
            raise ValueError(f"{key} is missing, or has the wrong type")
    return {**holder, "idle": int(idle)}


def check(output: str, host: str) -> None:
    try:
        _read(output)
    except ValueError as error:
        remedy = f"Make sure that no apply is running, and then on this host: rm {LOCK}"
        raise MusterError(f"{host}: {LOCK} is damaged: {error}. {remedy}") from None


def held(output: str) -> dict[str, Any] | None:
    """The holder, with the seconds since it renewed the lock. A damaged lock has none, and `check` stops the run."""
    try:
        return _read(output)
    except ValueError:
        return None


def opening(cluster: Cluster, output: str, holder: Mapping[str, Any]) -> InShell:
    """Takes the lock, from the holder in `output` if there is one, and makes sure that nobody has been there since."""
    take = "take_lock", json.dumps(holder), mark(holder["id"]), mark((held(output) or holder)["id"])
    return in_shell(cluster, [take, ("expect_state", read_parts(output)["state"].text)])


def closing(cluster: Cluster, holder: Mapping[str, Any]) -> InShell:
    return in_shell(cluster, [("release_lock", mark(holder["id"]))])
