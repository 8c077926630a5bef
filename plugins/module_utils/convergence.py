"""Put one role's resources in place on this host, and undo the ones that it no longer has."""

from __future__ import annotations

import base64
import os
import stat
from typing import Any

from . import accounts, files, maintenance, packages, units, upgrade
from .manifest import HOME, HOST_LOCK, Manifest, Record
from .process import HostError, attempt, complaint, run
from .slurm import Slurm

_ORIGINALS = f"{HOME}/originals"
_SYSTEMD_CONFIG = "/etc/systemd/"
_SLURM_DAEMONS = ("slurmctld", "slurmd")
"""These restart only when a request says so, because their order across hosts matters."""


def converge(request: dict[str, Any]) -> list[str]:
    """Returns what it changed.

    The request has `role` and `state` (RoleState.wire), and may have `prune`, `restore`, `owe`, `controllers`,
    `maintain`, `rebooted`, `upgrade`, `slurmd` and `slurmctld` ("restart", "check" or "stop", with `slurm`) and `run`
    (commands for this once).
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
        for doing, argv in request.get("run", ()):
            run(argv, env=Slurm(request["slurm"]).env, doing=doing)
        return work.changes


class _Convergence:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.changes: list[str] = []

    def role(self, request: dict[str, Any]) -> None:
        role, state, manifest = request["role"], request["state"], self.manifest
        old, new = manifest.roles.get(role, {}), state["record"]
        known = set(manifest.entries("files"))
        self._keep_originals([path for path in new.get("files", ()) if path not in known])
        manifest.roles[role] = _union(old, new)
        manifest.controllers = request.get("controllers", manifest.controllers)
        manifest.owe({"restarts": request.get("owe", ())})
        manifest.save()
        if request.get("prune"):
            self._undo(role, old, new, request.get("restore", True))
            manifest.roles[role] = new
        self._place(state)
        if not manifest.roles[role]:
            del manifest.roles[role]
        manifest.save()

    def upgrade(self, request: dict[str, Any]) -> None:
        if not request["download"] and units.is_active("slurmd"):
            self.manifest.owe({"restarts": ["slurmd"]})
            self.manifest.save()
        self.changes += upgrade.upgrade(**request)

    def daemon(self, slurm: Slurm, name: str, action: str) -> None:
        if action == "stop":
            units.command("stop", name)
            self.changes.append(f"stopped {name}")
            return
        slurm.ensure(name, action == "restart")
        if action == "restart":
            self.changes.append(f"restarted {name}")
            self.manifest.owed.pop(name, None)
            self.manifest.save()

    def _place(self, state: dict[str, Any]) -> None:
        self.changes += [f"added group {group['name']}" for group in state["groups"] if accounts.ensure_group(group)]
        self.changes += [f"set up user {user['name']}" for user in state["users"] if accounts.ensure_user(user)]
        self._files(state["sources"])
        self._packages(state["packages"])
        for directory in state["directories"]:
            self._directory(directory)
        self._files(state["files"])
        for path in filter(os.path.lexists, state["absent"]):
            self._keep_originals([path])
            files.remove(path)
            self.changes.append(f"removed {path}")
        for link in state["links"]:
            self._link(link["path"], link["target"])
        self._commands([command for command in state["commands"] if not command["after_units"]])
        self._units(state["units"])
        self._commands([command for command in state["commands"] if command["after_units"]])

    @staticmethod
    def _keep_originals(paths: list[str]) -> None:
        for path in paths:
            if os.path.lexists(path) and not os.path.lexists(_ORIGINALS + path):
                os.makedirs(_ORIGINALS, 0o700, exist_ok=True)
                files.make_parents(_ORIGINALS + path)
                run(["cp", "--archive", "--no-target-directory", path, f"{_ORIGINALS}/.partial"], doing=f"save {path}")
                os.replace(f"{_ORIGINALS}/.partial", _ORIGINALS + path)

    def _packages(self, wanted: list[dict[str, Any]]) -> None:
        manager = packages.manager()
        installed = manager.installed(package["name"] for package in wanted) if wanted else {}
        if missing := [package["name"] for package in wanted if package["name"] not in installed]:
            manager.install(missing)
            self.changes.append(f"installed {', '.join(missing)}")
        held = {name for name, package in installed.items() if package["held"]}
        if loose := [package["name"] for package in wanted if package["hold"] and package["name"] not in held]:
            manager.hold(loose, True)
            self.changes.append(f"held {', '.join(loose)}")

    def _directory(self, directory: dict[str, Any]) -> None:
        path, owner = directory["path"], files.ids(directory["owner"], directory["group"])
        if not os.path.isdir(path):
            files.make_parents(path)
            os.mkdir(path, 0o700)
        else:
            status = os.stat(path)
            found = (status.st_uid, status.st_gid), stat.S_IMODE(status.st_mode)
            if directory["as_found"] or found == (owner, directory["mode"]):
                return
        os.chown(path, *owner)
        os.chmod(path, directory["mode"])
        self.changes.append(f"set up {path}")

    def _files(self, wanted: list[dict[str, Any]]) -> None:
        changed = []
        for file in wanted:
            data = base64.b64decode(file["content"])
            if file["block"]:
                content = files.with_block(file["path"], data)
            else:
                content = files.Content(file["path"], data, file["mode"], *files.ids(file["owner"], file["group"]))
            if files.differs(content):
                changed.append(content)
                if files.read(content.path) != content.data:
                    self._owe(content.path, file)
        self.manifest.save()
        files.write(changed)
        self.changes += [f"wrote {content.path}" for content in changed]

    def _owe(self, path: str, followers: dict[str, Any]) -> None:
        self.manifest.owe(followers)
        if path.startswith(_SYSTEMD_CONFIG):
            self.manifest.owed["systemd"] = "reload"

    def _link(self, path: str, target: str) -> None:
        if not os.path.islink(path) or os.readlink(path) != target:
            files.make_parents(path)
            files.remove(path)
            os.symlink(target, path)
            self.changes.append(f"linked {path}")

    def _commands(self, commands: list[dict[str, Any]]) -> None:
        for command in commands:
            if attempt(command["check"]).returncode:
                self._reload_systemd()
                run(command["run"], command["stdin"], doing=command["name"])
                if (check := attempt(command["check"])).returncode:
                    raise HostError(f"tried to {command['name']}, but its check still fails: {complaint(check)}")
                self.changes.append(command["name"])

    def _reload_systemd(self) -> None:
        if self.manifest.owed.pop("systemd", None) and units.booted():
            run(["systemctl", "daemon-reload"])

    def _units(self, wanted: list[dict[str, Any]]) -> None:
        owed = self.manifest.owed
        self._reload_systemd()
        states = units.describe([*owed, *(unit["name"] for unit in wanted)])
        for name in [unit["name"] for unit in wanted if not states.get(unit["name"], {}).get("enabled")]:
            units.command("enable", name)
            self.changes.append(f"enabled {name}")
        if not units.booted():
            owed.clear()
            return
        for name in [name for name in owed if name not in _SLURM_DAEMONS or not states[name]["active"]]:
            if states[name]["active"]:
                units.command(owed[name], name)
                self.changes.append(f"{owed[name]}ed {name}")
            del owed[name]
        for name in [unit["name"] for unit in wanted if unit["running"] and not states[unit["name"]]["active"]]:
            units.command("start", name)
            self.changes.append(f"started {name}")

    def _undo(self, role: str, old: Record, new: Record, restore: bool) -> None:
        def gone(kind: str) -> dict[str, Any]:
            kept = {*new.get(kind, ()), *self.manifest.entries(kind, without=role)}
            return {name: entry for name, entry in old.get(kind, {}).items() if name not in kept}

        for name in gone("units"):
            attempt(["systemctl", "disable", *(["--now"] if units.booted() else []), name])
        for name, command in gone("commands").items():
            if command["undo"]:
                run(command["undo"], doing=f"undo '{name}'")
        for path, followers in (*gone("files").items(), *gone("blocks").items()):
            self._owe(path, followers)
        self.manifest.save()
        for path in (*gone("files"), *gone("links")):
            files.remove(path)
            if restore and os.path.lexists(_ORIGINALS + path):
                run(["mv", "--no-target-directory", _ORIGINALS + path, path], doing=f"restore {path}")
        files.write([files.with_block(path, None) for path in gone("blocks") if os.path.exists(path)])
        if held := [name for name, package in gone("packages").items() if package["hold"]]:
            packages.manager().hold(held, False)
        _undo_users(old.get("users", {}), new.get("users", {}))
        self.changes += [f"undid {name}" for kind in old for name in gone(kind)]


def _undo_users(old: dict[str, Any], new: dict[str, Any]) -> None:
    for name, user in old.items():
        accounts.leave_groups(name, set(user["groups"]) - set(new.get(name, {}).get("groups", ())))
        if name not in new and not user["system"]:
            accounts.lock_user(name)


def _union(old: Record, new: Record) -> Record:
    """What is not undone yet stays on record."""
    merged = {kind: {**old.get(kind, {}), **new.get(kind, {})} for kind in {*old, *new}}
    for name, user in old.get("users", {}).items():
        groups = merged["users"][name]["groups"]
        merged["users"][name] = {**merged["users"][name], "groups": list(dict.fromkeys([*groups, *user["groups"]]))}
    return merged
