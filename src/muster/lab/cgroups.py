"""A lab's cgroups: they tell which processes are the lab's, and give each host a tree of its own."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from muster.errors import MusterError
from muster.lab import kernel

_MOUNT_POINT = Path("/sys/fs/cgroup")
_V2_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")
_KILL_TIMEOUT = 120


@dataclass(frozen=True)
class Hierarchy:
    folder: str
    """The lab's own cgroup in this hierarchy."""
    controllers: str
    """As in /proc/self/cgroup: `cpu,cpuacct` or `name=systemd` on cgroup v1, and empty on v2."""


def detect(name: str) -> list[Hierarchy]:
    return locate(name, kernel.mounts(), Path("/proc/self/cgroup").read_text())


def locate(name: str, mounts: Sequence[kernel.Mount], membership: str) -> list[Hierarchy]:
    """Where a lab's cgroups go, given the machine's mounts and this process's /proc/self/cgroup."""
    visible = {mount.point: mount for mount in mounts}
    if _MOUNT_POINT in visible and visible[_MOUNT_POINT].type == "cgroup2":
        # At the top, because a v2 cgroup with processes, such as the caller's, cannot pass controllers down.
        return [Hierarchy(str(_MOUNT_POINT / name), "")]
    found = []
    for line in membership.splitlines():
        _, controllers, own = line.split(":", 2)
        for mount in visible.values():
            serves = mount.type == "cgroup" and set(controllers.split(",")) <= set(mount.options)
            if serves and mount.point.parent == _MOUNT_POINT and Path(own).is_relative_to(mount.root):
                # Beneath the caller's cgroup, so that limits on the caller hold for the lab.
                found.append(Hierarchy(str(mount.point / Path(own).relative_to(mount.root) / name), controllers))
                break
    if not any(hierarchy.controllers == "name=systemd" for hierarchy in found):
        raise MusterError(f"a lab needs cgroup v2 on {_MOUNT_POINT}, or cgroup v1 with a name=systemd hierarchy there")
    return found


@dataclass(frozen=True)
class Cgroup:
    """One place in the lab's tree, in all hierarchies at once."""

    hierarchies: tuple[Hierarchy, ...]
    path: tuple[str, ...] = ()

    def child(self, name: str) -> "Cgroup":
        return Cgroup(self.hierarchies, (*self.path, name))

    @property
    def folders(self) -> list[Path]:
        return [Path(hierarchy.folder, *self.path) for hierarchy in self.hierarchies]

    def create(self) -> None:
        for hierarchy in self.hierarchies:
            for depth in range(len(self.path) + 1):
                folder = Path(hierarchy.folder, *self.path[:depth])
                try:
                    _create(folder, hierarchy.controllers)
                except OSError as error:
                    raise MusterError(
                        f"cannot set up the cgroup {folder}: {error.strerror}; "
                        "a lab needs a machine or a virtual machine whose cgroups root may manage"
                    ) from error

    def join(self) -> None:
        for folder in self.folders:
            (folder / "cgroup.procs").write_text("0")

    def members(self) -> set[int]:
        pids: set[int] = set()
        for folder in self._tree():
            with suppress(OSError):
                pids.update(map(int, (folder / "cgroup.procs").read_text().split()))
        # 0 stands for a process outside our PID namespace, and to kill() it means our own process group.
        return pids - {0}

    def processes(self) -> list[psutil.Process]:
        """Unlike a bare id, each knows when its process has ended and another has taken the id."""
        found = []
        for pid in sorted(self.members()):
            with suppress(psutil.NoSuchProcess):
                found.append(psutil.Process(pid))
        return found

    def destroy(self) -> None:
        """Kill every process in this cgroup and beneath it, and remove the cgroups."""
        deadline = time.monotonic() + _KILL_TIMEOUT
        while tree := self._tree():
            if time.monotonic() > deadline:
                raise MusterError(f"processes {sorted(self.members())} in {tree[-1]} outlive SIGKILL; try again")
            for process in self.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            for folder in tree:
                try:
                    folder.rmdir()
                except OSError:
                    _thaw(folder)
            time.sleep(0.02)

    def _tree(self) -> list[Path]:
        return [Path(folder) for top in self.folders for folder, _, _ in os.walk(top, topdown=False)]


def _create(folder: Path, controllers: str) -> None:
    if not controllers:
        offered = (folder.parent / "cgroup.controllers").read_text().split()
        if wanted := [f"+{name}" for name in _V2_CONTROLLERS if name in offered]:
            (folder.parent / "cgroup.subtree_control").write_text(" ".join(wanted))
    folder.mkdir(exist_ok=True)
    if "cpuset" in controllers.split(","):
        # A new v1 cpuset is empty, and takes no process until it is filled.
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if not (folder / setting).read_text().strip():
                (folder / setting).write_text((folder.parent / setting).read_text())


def _thaw(folder: Path) -> None:
    """On cgroup v1 a frozen process ignores even SIGKILL."""
    with suppress(OSError), (folder / "freezer.state").open("r+") as state:
        state.write("THAWED")
