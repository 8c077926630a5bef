"""What the controller keeps for Muster: the last applied configuration, the lock and the generated secrets."""

from __future__ import annotations

import hashlib
import json
import os
import time
from typing import Any

from . import files, json_file
from .manifest import HOME
from .process import HostError

STATE = f"{HOME}/state.json"
SECRETS = f"{HOME}/secrets"
PREVIEWED = f"{HOME}/upgrade/running.json"
# In memory, so that a full disk neither keeps a lock nor refuses one.
LOCK = "/run/muster/apply.json"

_NAMES = {"queues?": [str], "nodes?": str}
_STATE_SHAPE = {
    "format": int,
    "began_bare?": (bool, None),
    "applied?": {"*": str},
    "attempt?": ({"cost": str, "served": bool}, None),
    "charge?": _NAMES,
    "leaving?": _NAMES,
    "hardware?": {"*": dict},
    "partitions?": {"*": {"*": str}},
    "memory?": dict,
}
_STATE_REMEDY = "Copy it back from a backup, or move it away on this host and apply with --adopt. No job depends on it"
_LOCK_SHAPE = {"id": str, "name": str, "machine": str, "user": int, "pid": int, "birth": (str, None)}


class Outdated(Exception):
    """The cluster is no longer as the plan saw it. Nothing is wrong: look again, and plan again."""


def read_state() -> str:
    """Empty if there is none yet."""
    return (json_file.read(STATE, _STATE_SHAPE, _STATE_REMEDY) or b"").decode(errors="replace")


def last_good_config(state: str) -> str:
    try:
        return str(json.loads(state)["applied"]["slurm.conf"])
    except (ValueError, KeyError, TypeError):
        return ""


def save_state(changes: dict[str, Any]) -> None:
    state = {"format": json_file.FORMAT, **json.loads(read_state() or "{}"), **changes}
    files.write([files.Content(STATE, json.dumps(state, indent=1, sort_keys=True).encode(), 0o600)])


def remembered() -> dict[str, Any]:
    return dict(json.loads(read_state() or "{}").get("memory", {}))


def remember(key: str, value: Any) -> None:
    subject_state = {**remembered(), key: value}
    save_state({"memory": {name: item for name, item in subject_state.items() if item is not None}})


def read_lock() -> dict[str, Any] | None:
    """The holder, with the seconds since it last showed a sign of life."""
    data = json_file.read(LOCK, _LOCK_SHAPE, f"Make sure that no apply is running, and then on this host: rm {LOCK}")
    try:
        return {**json.loads(data), "idle": time.time() - os.stat(LOCK).st_mtime} if data else None
    except FileNotFoundError:
        # Its holder has just released it.
        return None


def take_lock(holder: dict[str, Any], replaces: str | None) -> None:
    """`replaces` is the id of a holder that is known to be dead."""
    with files.exclusive(f"{LOCK}.guard"):
        current = read_lock()
        if current and current["id"] not in (holder["id"], replaces):
            raise HostError(f"another apply holds this cluster: {current['name']}; wait for it to end")
        files.write([files.Content(LOCK, json.dumps(holder).encode(), 0o600)])


def renew_lock(holder: dict[str, Any], busy: float = 0) -> None:
    """The holder may be silent for `busy` seconds before its silence counts."""
    with files.exclusive(f"{LOCK}.guard"):
        if (read_lock() or {}).get("id") != holder["id"]:
            raise HostError("another apply took the lock over; run this one again when that has ended")
        os.utime(LOCK, (time.time() + busy,) * 2)


def release_lock(holder: dict[str, Any]) -> None:
    with files.exclusive(f"{LOCK}.guard"):
        if (read_lock() or {}).get("id") == holder["id"]:
            files.remove(LOCK)


def make_secret(name: str, size: int, text: bool, seed_file: str, replace: bool) -> None:
    if replace or not os.path.exists(f"{SECRETS}/{name}"):
        fresh = os.urandom(size).hex().encode() if text else os.urandom(size)
        seed = files.read(seed_file) if seed_file and not replace else None
        files.make_parents(SECRETS)
        os.makedirs(SECRETS, 0o700, exist_ok=True)
        files.write([files.Content(f"{SECRETS}/{name}", seed or fresh, 0o600)])


def seal(data: bytes, name: str, key: str) -> bytes:
    """Its own inverse. Ansible prints a module's raw reply at -vvv, so secrets travel under a pad used once."""
    pad = hashlib.shake_256(f"{key}/{name}".encode()).digest(len(data))
    return bytes(byte ^ pad[index] for index, byte in enumerate(data))


def sealed_secrets(names: list[str], key: str) -> dict[str, str]:
    found = {name: files.read(f"{SECRETS}/{name}") for name in names}
    return {name: seal(data, name, key).hex() for name, data in found.items() if data}


def previewed() -> dict[str, str]:
    """The daemons that run a release which is only unpacked, each with that release."""
    try:
        return dict(json.loads(files.read(PREVIEWED) or b"{}"))
    except (ValueError, TypeError):
        raise HostError(f"{PREVIEWED} is damaged: remove it, and apply with the new packages.slurm.version") from None
