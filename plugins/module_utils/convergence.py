"""Put one role's resources in place on this host, and undo the ones that it no longer has."""

from __future__ import annotations

import base64
import contextlib
import os
from typing import Any

from . import accounts, files, maintenance, originals, packages, slurmd_reload, units, upgrade
from .manifest import HOST_LOCK, Manifest, Record, names
from .process import HostError, attempt, error_text, run
from .slurm import Slurm
from .undo import undo

_SLURM_DAEMONS = ("slurmctld", "slurmd")
"""These restart only when a request says so, because their order across hosts matters."""
_PLACED = ("files", "links")
_NEVER_LEFT_RUNNING = (*_SLURM_DAEMONS, "slurmdbd")
"""On a host that has lost the part, a daemon from before Muster would work against the cluster."""


def converge(request: dict[str, Any]) -> list[str]:
    """Returns what it changed.

    The request has `role` and `state` (RoleState.to_dict), and may have `prune`, `restore`, `pending_restarts`,
    `controllers`, `maintain`, `rebooted`, `upgrade`, `slurmd` and `slurmctld` ("restart", "check" or "stop", with
    `slurm`; for slurmd also "follow", a check after a reconfigure, with `served`) and `run` (one-off commands).
    """
    with files.exclusive(HOST_LOCK):
        work = _Convergence(Manifest())
        if "state" in request:
            work.role(request)
        if "maintain" in request:
            work.changes += maintenance.prepare(**request["maintain"])
        if "rebooted" in request:
            maintenance.expect_reboot(request["rebooted"])
        if "upgrade" in request:
            work.upgrade(request["upgrade"])
        for daemon in filter(request.get, _SLURM_DAEMONS):
            work.daemon(Slurm(request["slurm"]), daemon, request[daemon])
        if request.get("slurmd") == "follow":
            slurmd_reload.expect_new_files(Slurm(request["slurm"]), request.get("served", {}))
        for doing, argv in request.get("run", ()):
            run(argv, env=Slurm(request["slurm"]).env, doing=doing)
        return work.changes


class _Convergence:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.changes: list[str] = []

    def role(self, request: dict[str, Any]) -> None:
        role, state, manifest = request["role"], request["state"], self.manifest
        # A killed run may have left these two open.
        originals.confirm(manifest)
        self._note_installed_units()
        self._begin_tracking(state["record"])
        manifest.roles[role] = _union(manifest.roles.get(role, {}), state["record"])
        manifest.controllers = request.get("controllers", manifest.controllers)
        manifest.notify({"restarts": request.get("pending_restarts", ())})
        manifest.save()
        if request.get("prune"):
            self.changes += undo(manifest, role, state["record"], request.get("restore", True))
        self._place(state)
        if not manifest.roles[role]:
            del manifest.roles[role]
        manifest.save()

    def upgrade(self, request: dict[str, Any]) -> None:
        if not request["download"] and units.is_active("slurmd"):
            self.manifest.notify({"restarts": ["slurmd"]})
            self.manifest.save()
        self.changes += upgrade.upgrade(**request)

    def daemon(self, slurm: Slurm, name: str, action: str) -> None:
        if action == "stop":
            slurm.command("stop", name)
            self.changes.append(f"stopped {name}")
            return
        slurm.ensure(name, action == "restart")
        if action == "restart":
            self.changes.append(f"restarted {name}")
            self.manifest.pending_restarts.pop(name, None)
            self.manifest.save()

    def _begin_tracking(self, record: Record) -> None:
        manifest = self.manifest
        known = names(*manifest.roles.values())
        new = {kind: found - known[kind] for kind, found in names(record).items()}
        for kind, found in new.items():
            manifest.found[kind].update(dict.fromkeys(found))
        for path in new["paths"]:
            originals.take_over_copy(manifest, path)
        # Now, as the role's own packages and files change the answer.
        for name, unit in units.describe(new["units"]).items():
            as_found = {key: self._may_be_admins(name) and unit[key] for key in ("enabled", "active")}
            manifest.note("units", name, **as_found, masked=unit["state"] if unit["state"] in units.MASKED else "")

    def _may_be_admins(self, unit: str) -> bool:
        return unit not in _NEVER_LEFT_RUNNING and units.file_name(unit) not in self.manifest.installed_units

    def _place(self, state: dict[str, Any]) -> None:
        self.changes += [f"added group {group['name']}" for group in state["groups"] if accounts.ensure_group(group)]
        self._users(state["users"])
        self._files(state["sources"])
        self._packages(state["packages"])
        for directory in state["directories"]:
            self._directory(directory)
        self._files(state["files"])
        for path in state["absent"]:
            self._link_or_remove(path, None)
        for link in state["links"]:
            self._link_or_remove(link["path"], link["target"])
        self._commands([command for command in state["commands"] if not command["after_units"]])
        self._units(state["units"])
        self._commands([command for command in state["commands"] if command["after_units"]])

    def _users(self, wanted: list[dict[str, Any]]) -> None:
        manifest = self.manifest
        users = accounts.describe_users(user["name"] for user in wanted)
        groups = accounts.describe_groups(group for user in wanted for group in user["groups"])
        for user in wanted:
            name = user["name"]
            manifest.note("users", name, existed=name in users)
            if name in users and (noted := manifest.found["users"].get(name)) and noted["existed"]:
                for key in accounts.differences(user, users[name]):
                    noted.setdefault(key, users[name][key])
            for group in user["groups"]:
                manifest.note("members", f"{name}:{group}", existed=name in groups.get(group, {}).get("members", ()))
        if wanted:
            manifest.save()
        self.changes += [f"set up user {user['name']}" for user in wanted if accounts.ensure_user(user)]

    def _packages(self, wanted: list[dict[str, Any]]) -> None:
        manager = packages.manager()
        installed = manager.installed(package["name"] for package in wanted) if wanted else {}
        if missing := [package["name"] for package in wanted if package["name"] not in installed]:
            self.manifest.units_before_install = sorted(units.packaged())
            self.manifest.save()
            try:
                manager.install(missing, _slurm_choice(wanted, installed))
            finally:
                self._note_installed_units()
                # The disk may be full, and the install's error is the one to show.
                with contextlib.suppress(HostError):
                    self.manifest.save()
            self.changes.append(f"installed {', '.join(missing)}")
        holds = {item["name"]: installed.get(item["name"], {}).get("held", False) for item in wanted if item["hold"]}
        for name, held in holds.items():
            self.manifest.note("holds", name, existed=held)
        if not_held := [name for name, held in holds.items() if not held]:
            self.manifest.save()
            manager.hold(not_held, True)
            self.changes.append(f"held {', '.join(not_held)}")

    def _note_installed_units(self) -> None:
        if (before := self.manifest.units_before_install) is not None:
            self.manifest.installed_units |= units.packaged().difference(before)
            self.manifest.units_before_install = None

    def _note_missing_folders(self, folder: str) -> None:
        while not os.path.lexists(folder):
            self.manifest.made_folders.add(folder)
            folder = os.path.dirname(folder)

    def _directory(self, directory: dict[str, Any]) -> None:
        path = directory["path"]
        wanted = [directory["mode"], *files.ids(directory["owner"], directory["group"])]
        if os.path.lexists(path) and not os.path.isdir(path):
            raise HostError(f"{path} must be a folder, but a file or a broken link is there; move that away")
        found = files.access(path) if os.path.isdir(path) else None
        stays = found is not None and (directory["as_found"] or found == wanted)
        self.manifest.note("directories", path, access=None if stays else found)
        if stays:
            return
        self._note_missing_folders(path)
        self.manifest.save()
        try:
            files.make_parents(path)
            # On a share, another host may be making it too.
            os.makedirs(path, 0o700, exist_ok=True)
            files.set_access(path, *wanted)
        except OSError as error:
            raise HostError(f"could not set up the folder {path}: {error.strerror}") from None
        self.changes.append(f"set up {path}")

    def _files(self, wanted: list[dict[str, Any]]) -> None:
        changed = []
        for file in wanted:
            path, data = file["path"], base64.b64decode(file["content"])
            if os.path.isdir(path):
                raise HostError(f"{path} must be a file, but a folder is there; move that away, or name another path")
            if file["block"]:
                content = self._block(path, data)
            else:
                content = files.Content(path, data, file["mode"], *files.ids(file["owner"], file["group"]))
            if differs := files.differs(content):
                changed.append(content)
                self._note_missing_folders(os.path.dirname(content.path))
                if files.read(content.path) != content.data:
                    self.manifest.notify(units.notified_by(content.path, file))
            if not file["block"]:
                originals.keep(self.manifest, path, originals.file_mark(data) if differs else "")
        if wanted:
            with originals.replacing(self.manifest):
                files.write(changed)
        self.changes += [f"wrote {content.path}" for content in changed]

    def _block(self, path: str, data: bytes) -> files.Content:
        old = files.read(path)
        unended_size = len(old) if old and not old.endswith(b"\n") else None
        self.manifest.note("blocks", path, existed=old is not None, unended_size=unended_size)
        return files.with_block(path, data)

    def _link_or_remove(self, path: str, target: str | None) -> None:
        is_link, exists = os.path.islink(path), os.path.lexists(path)
        if (is_link and os.readlink(path) == target) or not (target or exists):
            originals.keep(self.manifest, path, "")
            return
        musters = any(path in self.manifest.entries(kind) and originals.is_of_kind(path, kind) for kind in _PLACED)
        mark = originals.link_mark(target) if target else originals.NOTHING
        originals.keep(self.manifest, path, mark, again=exists and not musters)
        self._note_missing_folders(os.path.dirname(path))
        with originals.replacing(self.manifest):
            originals.move_folder_away(path)
            if target:
                files.link(path, target)
            else:
                files.remove(path)
        self.changes.append(f"linked {path}" if target else f"removed {path}")

    def _commands(self, commands: list[dict[str, Any]]) -> None:
        for command in commands:
            if attempt(command["check"]).returncode:
                units.reload_systemd(self.manifest.pending_restarts)
                run(command["run"], command["stdin"], doing=command["name"])
                if (check := attempt(command["check"])).returncode:
                    raise HostError(f"tried to {command['name']}, but its check still fails: {error_text(check)}")
                self.changes.append(command["name"])

    def _units(self, wanted: list[dict[str, Any]]) -> None:
        pending = self.manifest.pending_restarts
        units.reload_systemd(pending)
        states = units.describe([*pending, *(unit["name"] for unit in wanted)])
        for name in [unit["name"] for unit in wanted if not states.get(unit["name"], {}).get("enabled")]:
            self._enable(name, states.get(name, {}))
        if not units.booted():
            pending.clear()
            return
        for name in [name for name in pending if name not in _SLURM_DAEMONS or not states[name]["active"]]:
            if states[name]["active"] and states[name]["state"] not in units.MASKED:
                units.command(pending[name], name)
                self.changes.append(f"{pending[name]}ed {name}")
            del pending[name]
        for name in [unit["name"] for unit in wanted if unit["running"] and not states[unit["name"]]["active"]]:
            units.command("start", name)
            self.changes.append(f"started {name}")

    def _enable(self, name: str, now: dict[str, Any]) -> None:
        # A mask from before Muster wanted the unit returns on undo. A later one is the admin's veto, and fails the run.
        found = self.manifest.found["units"].get(name) or {}
        if now.get("state") in units.MASKED and found.get("masked"):
            units.mask("unmask", name, now["state"])
            # The mask has hidden whether it is enabled.
            now.update(units.describe([name])[name])
            found["enabled"] = now["enabled"] and self._may_be_admins(name)
            self.manifest.save()
            self.changes.append(f"unmasked {name}")
        units.command("enable", name)
        self.changes.append(f"enabled {name}")


def _slurm_choice(wanted: list[dict[str, Any]], installed: dict[str, dict[str, Any]]) -> packages.SlurmChoice:
    held = [package for package in wanted if package["hold"]]
    return packages.SlurmChoice(
        missing=[package["name"] for package in held if package["name"] not in installed],
        installed={item["name"]: installed[item["name"]]["version"] for item in held if item["name"] in installed},
        release=next((package.get("release", "") for package in held), ""),
    )


def _union(old: Record, new: Record) -> Record:
    """What is not undone yet stays on record."""
    merged = {kind: {**old.get(kind, {}), **new.get(kind, {})} for kind in {*old, *new}}
    for name, user in old.get("users", {}).items():
        groups = merged["users"][name]["groups"]
        merged["users"][name] = {**merged["users"][name], "groups": list(dict.fromkeys([*groups, *user["groups"]]))}
    for name, package in old.get("packages", {}).items():
        merged["packages"][name] = {"hold": package["hold"] or merged["packages"][name]["hold"]}
    return merged
