"""Homes on a share, and how a home that nobody has used yet is told from data."""

from __future__ import annotations

import filecmp
import os
import pwd
from collections.abc import Iterable

from ansible_collections.muster.hpc.plugins.module_utils.process import HostError, run

SKELETON = "/etc/skel"


def first_data(folder: str, new_vm: bool = False) -> str | None:
    """A file that a mount on `folder` would hide. On a new VM, the key of the cloud's own admin is none."""
    for parent, folders, names in os.walk(folder, onerror=_unreadable):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        for path in (os.path.join(parent, name) for name in (*names, *links)):
            in_home = os.path.relpath(path, folder).partition("/")[2]
            if not (in_home and _is_stock(path, in_home)) and not (new_vm and in_home == ".ssh/authorized_keys"):
                return path
    return None


def _unreadable(error: OSError) -> None:
    raise HostError(f"cannot tell whether {error.filename} holds data: {error.strerror}")


def _is_stock(path: str, in_home: str) -> bool:
    stock = os.path.join(SKELETON, in_home)
    return os.path.isfile(stock) and os.path.isfile(path) and filecmp.cmp(stock, path, shallow=False)


def homeless(names: Iterable[str]) -> list[pwd.struct_passwd]:
    return [user for user in map(pwd.getpwnam, names) if not os.path.lexists(user.pw_dir)]


def make(user: pwd.struct_passwd) -> None:
    """Under another name until it is whole."""
    draft = os.path.join(os.path.dirname(user.pw_dir), f".{user.pw_name}.muster~")
    doing = f"make {user.pw_dir} (if the server squashes root, make it there)"
    run(["cp", "--recursive", "--no-target-directory", SKELETON, draft], doing=doing)
    run(["chmod", "0700", draft], doing=doing)
    run(["chown", "--recursive", f"{user.pw_uid}:{user.pw_gid}", draft], doing=doing)
    os.rename(draft, user.pw_dir)
