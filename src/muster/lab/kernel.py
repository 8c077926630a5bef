"""The system calls that Python 3.11 does not offer."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

NEW_MOUNTS, NEW_CGROUP, NEW_UTS, NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
NEW_PIDS, NEW_NETWORK = 0x20000000, 0x40000000
READ_ONLY, NO_SUID, NO_DEVICES, NO_EXEC, REMOUNT = 1, 2, 4, 8, 32
BIND, RECURSIVE, PRIVATE, SHARED = 0x1000, 0x4000, 0x40000, 0x100000
_DETACH = 2
_SET_PARENT_DEATH_SIGNAL, _DROP_CAPABILITY = 1, 24

_libc = ctypes.CDLL(None, use_errno=True)


class Mount(NamedTuple):
    root: str
    point: Path
    type: str
    options: tuple[str, ...]


def _call(function: str, *arguments: int | str | Path) -> None:
    raw = [ctypes.c_ulong(item) if isinstance(item, int) else os.fsencode(item) for item in arguments]
    if getattr(_libc, function)(*raw) != 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{function}({', '.join(map(str, arguments))}): {os.strerror(code)}")


def unshare(namespaces: int) -> None:
    _call("unshare", namespaces)


def mount(source: str | Path, target: str | Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    _call("mount", source, target, kind, flags, options)


def bind(source: Path, target: Path, *, read_only: bool = False) -> None:
    mount(source, target, flags=BIND)
    if read_only:
        mount("", target, flags=BIND | REMOUNT | READ_ONLY)


def switch_root(root: Path) -> None:
    """Make a mount the root of this mount namespace, and drop every mount outside it."""
    os.chdir(root)
    _call("pivot_root", ".", ".")
    _call("umount2", ".", _DETACH)
    os.chdir("/")


def drop_capability(number: int) -> None:
    _call("prctl", _DROP_CAPABILITY, number, 0, 0, 0)


def signal_at_parent_death(number: int) -> None:
    _call("prctl", _SET_PARENT_DEATH_SIGNAL, number, 0, 0, 0)


def fork_into_new_pid_namespace() -> int:
    with open("/proc/self/ns/pid", "rb") as own:
        unshare(NEW_PIDS)
        if pid := os.fork():
            _call("setns", own.fileno(), NEW_PIDS)
        return pid


@contextmanager
def in_network(namespace: Path | None) -> Iterator[None]:
    """Put this thread in a network namespace (None: a new one) for a while. Sockets made there stay there."""
    with open("/proc/thread-self/ns/net", "rb") as own:
        if namespace is None:
            unshare(NEW_NETWORK)
        else:
            with namespace.open("rb") as other:
                _call("setns", other.fileno(), NEW_NETWORK)
        try:
            yield
        finally:
            _call("setns", own.fileno(), NEW_NETWORK)


def parse_mounts(mountinfo: str) -> list[Mount]:
    mounts = []
    for line in mountinfo.splitlines():
        before, _, after = line.partition(" - ")
        root, point = map(_unescaped, before.split(" ")[3:5])
        kind, _, options = after.split(" ")[:3]
        mounts.append(Mount(root, Path(point), kind, tuple(options.split(","))))
    return mounts


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), path)


def mounts() -> list[Mount]:
    return parse_mounts(os.fsdecode(Path("/proc/self/mountinfo").read_bytes()))


def unmount_beneath(folder: Path) -> None:
    folder = folder.resolve()
    while points := [entry.point for entry in mounts() if entry.point.is_relative_to(folder)]:
        _call("umount2", points[-1], _DETACH)
