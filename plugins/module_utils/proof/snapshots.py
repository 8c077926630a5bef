"""A role's resources as they were before a change, in the form that `converge` takes, so that it can put them back."""

from __future__ import annotations

import base64
import contextlib
import glob
import json
import os
from typing import Any

from .. import accounts, files, units
from ..manifest import HOME, HOST_LOCK, Manifest, Record

_FOLDER = f"{HOME}/rollback"
_COMMANDS = f"{_FOLDER}/commands"
"""How each command is run. The manifest says only how it is checked and undone."""
_DAEMONS = ("slurmctld", "slurmd", "slurmdbd")
_SLURM_UNITS = "/etc/systemd/system/slurm"


def _read(path: str) -> dict[str, Any]:
    """One that is damaged is as good as none: it costs a rollback, and must not stop every apply."""
    with contextlib.suppress(ValueError):
        if isinstance(stored := json.loads(files.read(path) or b"{}"), dict):
            return stored
    return {}


def _write(path: str, data: dict[str, Any]) -> None:
    content = files.Content(path, json.dumps(data).encode(), 0o600)
    if files.read(path) != content.data:
        files.write([content])


def _path(name: str) -> str:
    return f"{_FOLDER}/{name}.json"


def _names() -> list[str]:
    return [os.path.basename(path).removesuffix(".json") for path in glob.glob(_path("*"))]


def describe() -> dict[str, str]:
    """Each snapshot's stage: "taken", or "restored" once only what was added is left to remove."""
    return {name.removesuffix("~"): "restored" if name.endswith("~") else "taken" for name in sorted(_names())}


def take(role: str, new: dict[str, Any] | None, names: list[str], keep: list[str]) -> None:
    """Adds the role to these snapshots, unless they have it. Those that `keep` does not name are over."""
    with files.exclusive(HOST_LOCK):
        for name in set(_names()).difference(keep):
            files.remove(_path(name))
        old, new = Manifest().roles.get(role, {}), new or {"commands": [], "record": {}}
        known = _read(_COMMANDS)
        given = {command["name"]: command for command in new["commands"]}
        # Undoing a daemon's role would stop the daemon, which may have served jobs since before Muster.
        adopts = any(name in new["record"].get("units", ()) and name not in old.get("units", ()) for name in _DAEMONS)
        for name in () if adopts else names:
            roles = _read(_path(name))
            if role not in roles:
                _write(_path(name), {**roles, role: _as_it_is(old, {**given, **known})})
        if given:
            _write(_COMMANDS, {**known, **{name: item for name, item in given.items() if not item["stdin"]}})


def _as_it_is(record: Record, commands: dict[str, Any]) -> dict[str, Any]:
    found = {path: files.describe(path) or {} for kind in ("directories", "links") for path in record.get(kind, ())}
    states = units.describe(record.get("units", ()))
    return {
        "record": record,
        "groups": [],
        "users": _users(record.get("users", {})),
        "sources": [],
        "packages": [{"name": name, **package} for name, package in record.get("packages", {}).items()],
        "directories": [
            {"path": path, "as_found": False, **found[path]}
            for path in record.get("directories", ())
            if os.path.isdir(path) and not found[path]["owner"].isdigit()
        ],
        "files": [*_files(record.get("files", {}), block=False), *_files(record.get("blocks", {}), block=True)],
        "absent": [path for path in record.get("absent", ()) if not os.path.lexists(path)],
        "links": [
            {"path": path, "target": found[path]["link"]} for path in record.get("links", ()) if found[path].get("link")
        ],
        "commands": [{**commands[name], **own} for name, own in record.get("commands", {}).items() if name in commands],
        "units": [
            {"name": name, "running": unit["active"] and name not in _DAEMONS}
            for name, unit in states.items()
            if unit["enabled"]
        ],
    }


def _users(recorded: dict[str, Any]) -> list[dict[str, Any]]:
    found = accounts.describe_users(recorded).items()
    return [{"name": name, **user, **recorded[name]} for name, user in found if not user["locked"]]


def _files(recorded: dict[str, Any], block: bool) -> list[dict[str, Any]]:
    kept = []
    for path, notifies in recorded.items():
        data, found = files.read_block(path) if block else files.read(path), files.describe(path)
        if found and data is not None and not found["owner"].isdigit():
            access = {key: found[key] for key in ("mode", "owner", "group")}
            kept.append(
                {"path": path, "content": base64.b64encode(data).decode(), "block": block, **access, **notifies}
            )
    return kept


def roll_back(name: str, prune: bool) -> list[str]:
    """First without `prune`: what was added may still be named in Slurm's files. Either can be repeated."""
    # Not at the top: every observation imports this file, and the host compiles all that is imported.
    from .. import convergence

    changes = []
    roles = list((_read(_path(f"{name}~")) or _read(_path(name))).items())
    for role, state in reversed(roles) if prune else roles:
        record = state["record"] if prune else _still_needed(Manifest().roles.get(role, {}), state["record"])
        changes += convergence.converge({"role": role, "state": {**state, "record": record}, "prune": True})
    if prune:
        files.remove(_path(f"{name}~"))
    elif os.path.exists(_path(name)):
        os.replace(_path(name), _path(f"{name}~"))
    return changes


def _still_needed(current: Record, old: Record) -> Record:
    """All but new drop-ins of Slurm's units, which may be why a daemon does not start."""
    record = {kind: {**current.get(kind, {}), **old.get(kind, {})} for kind in {*current, *old}}
    for path in set(current.get("files", ())).difference(old.get("files", ())):
        if path.startswith(_SLURM_UNITS):
            del record["files"][path]
    return record
