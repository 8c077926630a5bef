"""Unix users and groups."""

from __future__ import annotations

import grp
import pwd
from collections.abc import Iterable
from typing import Any

from . import files
from .process import HostError, run

_SHADOW = "/etc/shadow"
_EXPIRED = "1"


def _expired() -> set[str]:
    rows = (line.split(":") for line in files.read_text(_SHADOW).splitlines())
    return {row[0] for row in rows if row[7:8] == [_EXPIRED]}


def describe_users(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    users, expired = {}, _expired()
    for name in set(names):
        try:
            user = pwd.getpwnam(name)
        except KeyError:
            continue
        users[name] = {
            "uid": user.pw_uid,
            "gid": user.pw_gid,
            "shell": user.pw_shell,
            "comment": user.pw_gecos,
            "locked": name in expired,
        }
    return users


def describe_groups(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    groups = {}
    for name in set(names):
        try:
            group = grp.getgrnam(name)
        except KeyError:
            continue
        groups[name] = {"gid": group.gr_gid, "members": group.gr_mem}
    return groups


def ensure_group(group: dict[str, Any]) -> bool:
    name = group["name"]
    if describe_groups([name]):
        return False
    number = [] if group["gid"] is None else ["--gid", str(group["gid"])]
    run(["groupadd", *(["--system"] if group["system"] else []), *number, name], doing=f"add the group {name}")
    return True


def differences(user: dict[str, Any], found: dict[str, Any]) -> dict[str, Any]:
    """The values that an existing user has yet to get. A system user is left as it is."""
    wanted = {} if user["system"] else {"shell": user["shell"], "comment": user["comment"], "locked": False}
    return {key: value for key, value in wanted.items() if value not in (None, found[key])}


def _options(changes: dict[str, Any]) -> list[str]:
    """Locking is expiry, which also stops logins by key."""
    expiry = [f"--expiredate={_EXPIRED if changes['locked'] else ''}"] if "locked" in changes else []
    return [*(f"--{key}={value}" for key, value in changes.items() if key != "locked"), *expiry]


def ensure_user(user: dict[str, Any]) -> bool:
    name = user["name"]
    found = describe_users([name]).get(name)
    wanted = {key: user[key] for key in ("shell", "comment") if user[key] is not None}
    if found is None:
        own_home = "--no-create-home" if user.get("shared_home") else "--create-home"
        home = ["--system", "--home-dir", "/nonexistent"] if user["system"] else [own_home]
        number = [] if user["uid"] is None else ["--uid", str(user["uid"])]
        # "*" is no password, yet unlike "!" it lets SSH keys work without PAM.
        details = ["--gid", user["group"], "--password", "*", *_options(wanted)]
        run(["useradd", *home, *number, *details, name], doing=f"add the user {name}")
        changes = []
    elif user["uid"] not in (None, found["uid"]):
        raise HostError(f"{name} has uid {found['uid']} here, not {user['uid']}; Muster never renumbers a user")
    else:
        changes = _options(differences(user, found))
    joins = [group for group, entry in describe_groups(user["groups"]).items() if name not in entry["members"]]
    changes += ["--append", "--groups", ",".join(joins)] if joins else []
    if changes:
        run(["usermod", *changes, name], doing=f"change the user {name}")
    return found is None or bool(changes)


def leave_group(name: str, group: str) -> None:
    if name in describe_groups([group]).get(group, {}).get("members", ()):
        run(["gpasswd", "--delete", name, group])


def restore_user(name: str, values: dict[str, Any]) -> None:
    """Sets those of `shell`, `comment` and `locked` that are given. The home and running jobs stay."""
    found = describe_users([name]).get(name, {})
    if changes := {key: values[key] for key in found if key in values and values[key] != found[key]}:
        run(
            ["usermod", *_options(changes), name],
            doing=f"{'lock' if 'locked' in changes else 'change'} the user {name}",
        )
