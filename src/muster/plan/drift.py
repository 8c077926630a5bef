"""How a host differs from one role's resources."""

from collections.abc import Iterator, Mapping
from typing import Any

from muster.plan.context import HostClass
from muster.plan.model import Step
from muster.plan.observed import HostView
from muster.render.resources import Directory, File, RoleState, User
from muster.text import some

SLURM_DAEMONS = ("slurmctld", "slurmd")
"""They restart with the switch of Slurm's files, where their order across hosts is kept."""
_UNDONE = {
    "users": "lock-user",
    "files": "remove-file",
    "blocks": "write-file",
    "links": "remove-file",
    "commands": "undo",
    "units": "stop",
}
_STAYS = {
    "packages": ("{} stays installed", "{} stay installed"),
    "groups": ("the group {} stays", "the groups {} stay"),
    "directories": (
        "the folder {} stays, unless Muster made it and it is empty",
        "the folders {} stay, except empty ones that Muster made",
    ),
    "absent": ("{} may exist again", "{} may exist again"),
}
"""For one name, and for several."""
_NAMES_SHOWN = 10


def recorded(view: HostView, role: str, kind: str) -> Mapping[str, Any]:
    """The resources of one kind that a role has put on the host, by name."""
    entries: Mapping[str, Any] = view.reply["manifest"]["roles"].get(role, {}).get(kind, {})
    return entries


def drift(role: str, state: RoleState, view: HostView) -> list[Step]:
    """The steps that put the resources in place."""
    reply = view.reply
    steps = [*_accounts(state, reply), *_packages(state, reply), *_paths(state, view), *_services(state, view)]
    recorded = reply["manifest"]["roles"].get(role, {})
    if not steps and any(name not in recorded.get(kind, ()) for kind, names in state.record.items() for name in names):
        return [Step("track", role, "already exists; Muster now manages it")]
    return steps


def leftovers(role: str, state: RoleState, view: HostView) -> list[Step]:
    """The steps that undo what the role once put there and no longer wants."""
    recorded = view.reply["manifest"]["roles"].get(role, {})
    if recorded == state.record:
        return []
    preexisting = view.reply["manifest"].get("preexisting", {})
    steps = [
        Step("untrack", name, "is no longer declared, and goes back to how it was before Muster", removes=True)
        if name in preexisting.get(kind, ())
        else Step(action, name, "is no longer declared", removes=True)
        for kind, action in _UNDONE.items()
        for name in recorded.get(kind, ())
        if name not in state.record.get(kind, ())
    ]
    for user in state.users:
        if left := set(recorded.get("users", {}).get(user.name, {}).get("groups", ())) - set(user.groups):
            steps.append(Step("change-user", user.name, f"leaves {', '.join(sorted(left))}"))
    if not steps and (staying := _staying(recorded, state)):
        return [Step("untrack", role, staying)]
    return steps


def _staying(recorded: Mapping[str, Any], state: RoleState) -> str:
    """In words, the resources that the role no longer wants and that are not undone."""
    left = [
        (kind, names)
        for kind, entries in recorded.items()
        if (names := [name for name in entries if name not in state.record.get(kind, ())])
    ]
    parts = (
        _STAYS.get(kind, ("{} stays", "{} stay"))[len(names) > 1].format(some(names, _NAMES_SHOWN))
        for kind, names in left
    )
    pronoun = "them" if sum(len(names) for _, names in left) > 1 else "it"
    return "; ".join([*parts, f"Muster no longer manages {pronoun}"]) if left else ""


def _accounts(state: RoleState, reply: Mapping[str, Any]) -> Iterator[Step]:
    for group in state.groups:
        if group.name not in reply["groups"]:
            yield Step("add-group", group.name, "is missing")
    for user in state.users:
        if user.name not in reply["users"]:
            yield Step("add-user", user.name, "is missing")
        elif changes := _user_changes(user, reply):
            yield Step("change-user", user.name, ", ".join(changes))


def _user_changes(user: User, reply: Mapping[str, Any]) -> list[str]:
    found = reply["users"][user.name]
    changes = [
        f"joins {name}" for name in user.groups if user.name not in reply["groups"].get(name, {}).get("members", ())
    ]
    if not user.system:
        wanted = {"shell": user.shell, "comment": user.comment}
        changes += [f"{key} becomes {value}" for key, value in wanted.items() if value not in (None, found[key])]
        changes += ["is unlocked"] if found["locked"] else []
    return changes


def _packages(state: RoleState, reply: Mapping[str, Any]) -> Iterator[Step]:
    for package in state.packages:
        if package.name not in reply["packages"]:
            yield Step("install-package", package.name, "is missing")
        elif package.hold and not reply["packages"][package.name]["held"]:
            yield Step("hold-package", package.name, "an unattended upgrade could replace it")


def _access(wanted: File | Directory, found: Mapping[str, Any]) -> str:
    has = found.get("owner"), found.get("group"), found.get("mode", 0)
    wants = wanted.owner, wanted.group, wanted.mode
    return "" if has == wants else "is {}:{} {:04o}, not {}:{} {:04o}".format(*has, *wants)


def found_file(file: File, view: HostView) -> Mapping[str, Any]:
    return view.reply["blocks" if file.block else "paths"].get(file.path) or {}


def is_in_place(file: File, view: HostView) -> bool:
    return found_file(file, view).get("digest") == file.digest


def follows_changed_file(hosts: HostClass, daemon: str, action: str = "restarts") -> bool:
    """Whether a role is about to change a file that names the daemon under `restarts`, or under `reloads`."""
    files = (file for state in hosts.states.values() for file in state.files if daemon in getattr(file, action))
    return not all(is_in_place(file, hosts.view) for file in files)


def _file_steps(file: File, view: HostView) -> Iterator[Step]:
    found = found_file(file, view)
    if found.get("digest") != file.digest:
        before = found.get("text") if found else ""
        shown = not file.secret and before is not None and b"\0" not in file.data
        texts = (before, file.data.decode(errors="replace")) if shown else (None, None)
        yield Step("write-file", file.path, "differs" if found else "is missing", (), *texts)
        for action, units in (("restart", file.restarts), ("reload", file.reloads)):
            running = (unit for unit in units if view.is_active(unit) and unit not in SLURM_DAEMONS)
            yield from (Step(action, unit, f"{file.path} changes") for unit in running)
    elif not file.block and (wrong := _access(file, found)):
        yield Step("write-file", file.path, wrong)


def _paths(state: RoleState, view: HostView) -> Iterator[Step]:
    paths = view.reply["paths"]
    for directory in state.directories:
        found = paths.get(directory.path)
        if not found:
            yield Step("make-directory", directory.path, "is missing")
        elif not directory.as_found and (wrong := _access(directory, found)):
            yield Step("make-directory", directory.path, wrong)
    for file in (*state.sources, *state.files):
        yield from _file_steps(file, view)
    yield from (Step("remove-file", path, "must not be there") for path in state.absent if paths.get(path))
    for link in state.links:
        if (paths.get(link.path) or {}).get("link") != link.target:
            yield Step("link", link.path, f"does not point to {link.target}")


def _services(state: RoleState, view: HostView) -> Iterator[Step]:
    for command in state.commands:
        if not view.reply["checks"].get(command.name):
            yield Step("run", command.name, "is not done yet")
    for unit in state.units:
        if unit.running and not view.is_active(unit.name):
            yield Step("start", unit.name, "is not running")
        elif not view.reply["units"].get(unit.name, {}).get("enabled"):
            yield Step("enable", unit.name, "would not start at boot")
    followers = {unit for file in state.files for unit in (*file.restarts, *file.reloads)}
    if any(file.path.startswith("/etc/systemd/") for file in state.files):
        followers.add("systemd")
    for name in sorted(followers.intersection(view.pending_restarts).difference(SLURM_DAEMONS)):
        yield Step(view.pending_restarts[name], name, "an earlier run changed its files and was interrupted")
