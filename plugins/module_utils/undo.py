"""Put what a role no longer wants back as Muster found it.

Where the manifest does not say how that was, a unit is stopped, a user locked, and a hold or a membership ended.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any

from . import accounts, files, originals, packages, units
from .manifest import Manifest, Names, Record, names
from .process import HostError, attempt, run

_PATH_KINDS = ("files", "links", "absent")


def undo(manifest: Manifest, role: str, new: Record, put_back: bool) -> list[str]:
    """Leaves `new` as the role's record, and returns what it undid. Every step can be repeated after a kill."""
    old, others = manifest.roles[role], [record for name, record in manifest.roles.items() if name != role]
    wanted = names(new, *others)
    gone = {kind: sorted(found - wanted[kind]) for kind, found in names(old).items()}
    dropped = {
        kind: [name for name in entries if not any(name in record.get(kind, ()) for record in (new, *others))]
        for kind, entries in old.items()
    }
    for name in gone["units"]:
        _stop(name, manifest.found["units"].get(name) or {})
    for name in dropped.get("commands", ()):
        if old["commands"][name]["undo"]:
            run(old["commands"][name]["undo"], doing=f"undo '{name}'")
    _paths(manifest, old, dropped, gone["paths"], put_back)
    for path in gone["blocks"]:
        _block(path, manifest.found["blocks"].get(path) or {})
    _directories(manifest, gone["directories"], wanted)
    if holds := [name for name in gone["holds"] if _made_by_muster(manifest, "holds", name)]:
        packages.manager().hold(holds, False)
    _users(manifest, old, gone)
    errors = _resume(manifest, gone["units"])
    manifest.roles[role] = new
    manifest.installed_units -= set(map(units.file_name, gone["units"]))
    for kind, found in manifest.found.items():
        for name in gone.get(kind, ()):
            found.pop(name, None)
    manifest.save()
    if errors:
        raise HostError("\n".join(errors))
    return [f"undid {name}" for entries in dropped.values() for name in entries]


def _made_by_muster(manifest: Manifest, kind: str, name: str) -> bool:
    found = manifest.found[kind].get(name, {"existed": False})
    return bool(found and not found["existed"])


def _stop(name: str, found: dict[str, Any]) -> None:
    """Failures pass, as the unit may be gone."""
    if not found.get("active") and units.booted():
        attempt(["systemctl", "stop", name])
    if not found.get("enabled"):
        attempt(["systemctl", "disable", name])


def _resume(manifest: Manifest, unit_names: list[str]) -> list[str]:
    """Once the admin's files are back. Returns the errors, which must not keep the rest from being undone."""
    found = {name: unit for name in unit_names if (unit := manifest.found["units"].get(name)) and any(unit.values())}
    if found:
        units.reload_systemd(manifest.pending_restarts)
    errors = []
    for name, now in units.describe(found).items():
        actions = [
            *(["enable"] if found[name]["enabled"] and now["state"] == "disabled" else []),
            *(["start"] if found[name]["active"] and not now["active"] and now["state"] not in ("", "masked") else []),
        ]
        try:
            for action in actions:
                units.command(action, name)
            if found[name]["masked"] and now["state"] != found[name]["masked"]:
                units.mask("mask", name, found[name]["masked"])
        except HostError as error:
            errors.append(str(error))
        if "start" in actions:
            manifest.pending_restarts.pop(name, None)
    return errors


def _paths(manifest: Manifest, old: Record, dropped: dict[str, list[str]], gone: list[str], put_back: bool) -> None:
    for kind, noted_as in (("files", "paths"), ("blocks", "blocks")):
        for path in dropped.get(kind, ()):
            if not manifest.is_untouched(noted_as, path):
                manifest.notify(units.notified_by(path, old[kind][path]))
    manifest.save()
    for path in gone:
        originals.restore(manifest, path, next(kind for kind in _PATH_KINDS if path in old.get(kind, ())), put_back)
    for kind in ("files", "links"):
        # These change their kind, and Muster's own file or link must not then pass for the admin's.
        for path in set(dropped.get(kind, ())).difference(gone):
            if not manifest.is_untouched("paths", path) and originals.is_of_kind(path, kind):
                files.remove(path)


def _block(path: str, found: dict[str, Any]) -> None:
    with contextlib.suppress(NotADirectoryError):
        files.remove(files.staged(os.path.realpath(path)))
    if not os.path.isfile(path):
        return
    content = files.with_block(path, None)
    if found.get("unended_size") == len(content.data) - 1 and content.data.endswith(b"\n"):
        content = content._replace(data=content.data[:-1])
    if not content.data and not found.get("existed", True):
        files.remove(content.path)
    elif files.differs(content):
        files.write([content])


def _directories(manifest: Manifest, gone: list[str], wanted: Names) -> None:
    for path in gone:
        if (access := (manifest.found["directories"].get(path) or {}).get("access")) and os.path.isdir(path):
            files.set_access(path, *access)
    in_use = [f"{path}/" for kind in ("paths", "blocks", "directories") for path in wanted[kind]]
    for folder in sorted(manifest.made_folders, reverse=True):
        if not any(path.startswith(f"{folder}/") for path in in_use):
            # One that holds anything stays, and is the admin's.
            with contextlib.suppress(OSError):
                os.rmdir(folder)
            manifest.made_folders.remove(folder)


def _users(manifest: Manifest, old: Record, gone: dict[str, list[str]]) -> None:
    for member in gone["members"]:
        if _made_by_muster(manifest, "members", member):
            accounts.leave_group(*member.split(":"))
    for name in gone["users"]:
        found = manifest.found["users"].get(name, {"existed": False})
        if found and not old["users"][name]["system"]:
            accounts.restore_user(name, found if found["existed"] else {"locked": True})
