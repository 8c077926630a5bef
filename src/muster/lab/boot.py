"""The process that powers one host: it boots systemd in fresh namespaces, and again after each reboot.

Run as `python -m muster.lab.boot STATE_FOLDER HOST`, already in the lab's cgroup.
"""

import os
import signal
import socket
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from muster.errors import MusterError
from muster.lab import disk, kernel, machine, network
from muster.lab.cgroups import Hierarchy
from muster.lab.host import Host
from muster.lab.state import HostRecord, State

_INERT = kernel.NO_SUID | kernel.NO_DEVICES | kernel.NO_EXEC
_DEVICES = {
    "null": (1, 3),
    "zero": (1, 5),
    "full": (1, 7),
    "random": (1, 8),
    "urandom": (1, 9),
    "tty": (5, 0),
    "ptmx": (5, 2),
    "fuse": (10, 229),
}
_LINKS = {"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
# These reach past the namespaces, to the machine's own kernel and clock.
_DROPPED_CAPABILITIES = {
    "sys_module": 16,
    "sys_rawio": 17,
    "sys_pacct": 20,
    "sys_time": 25,
    "mac_override": 32,
    "mac_admin": 33,
    "syslog": 34,
    "wake_alarm": 35,
    "block_suspend": 36,
    "audit_read": 37,
}
# systemd 256 and 257 refuse cgroup v1 without both.
_ACCEPT_CGROUP_V1 = ("systemd.unified_cgroup_hierarchy=0", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1")


def supervise(state: State, name: str) -> None:
    host = Host(state, name, state.require())
    kernel.unshare(kernel.NEW_NETWORK)
    network.plug_in(state.network, host.record.address)
    while True:
        system = host.cgroup.child("system")
        system.destroy()
        system.create()
        pid = kernel.fork_into_new_pid_namespace()
        if pid == 0:
            kernel.signal_at_parent_death(signal.SIGKILL)
            system.join()
            _become_init(host, system.hierarchies, state.shared)
        machine.write_file(host.pid_file, str(pid))
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        host.pid_file.unlink()
        # The kernel reports reboot(2) in a PID namespace as death by SIGHUP, and power-off as SIGINT.
        if status != -signal.SIGHUP:
            print(f"{name} is off: systemd ended with status {status}")
            return
        host = Host(state, name, state.require())


def _become_init(host: Host, hierarchies: Sequence[Hierarchy], shared: Path) -> NoReturn:
    kernel.unshare(kernel.NEW_MOUNTS | kernel.NEW_UTS | kernel.NEW_IPC | kernel.NEW_CGROUP)
    kernel.mount("", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    socket.sethostname(host.name)
    root = host.root
    _mount_devices(root / "dev", host.name, host.record)
    _mount(root / "run", "tmpfs", kernel.NO_SUID | kernel.NO_DEVICES, "mode=755")
    _mount_proc(root)
    _mount(root / "sys", "sysfs", _INERT | kernel.READ_ONLY)
    _mount_cgroups(root / "sys/fs/cgroup", hierarchies)
    kernel.bind(Path(host.record.packages), root / disk.REPOSITORY, read_only=True)
    kernel.bind(machine.make_folder(shared), machine.make_folder(root / disk.SHARED))
    kernel.switch_root(root)
    # systemd does this itself only outside containers; services with private mounts rely on it.
    kernel.mount("", "/", flags=kernel.RECURSIVE | kernel.SHARED)
    for capability in _DROPPED_CAPABILITIES.values():
        kernel.drop_capability(capability)
    os.setsid()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    arguments = _ACCEPT_CGROUP_V1 if hierarchies[0].controllers else ()
    os.execve("/sbin/init", ["/sbin/init", *arguments], {"container": "muster-lab"})


def _mount(target: Path, kind: str, flags: int, options: str = "") -> None:
    target.mkdir(exist_ok=True)
    kernel.mount(kind, target, kind, flags, options)


def _mount_devices(dev: Path, name: str, record: HostRecord) -> None:
    _mount(dev, "tmpfs", kernel.NO_SUID, "mode=755")
    _mount(dev / "pts", "devpts", kernel.NO_SUID | kernel.NO_EXEC, "newinstance,ptmxmode=666,mode=620,gid=5")
    _mount(dev / "shm", "tmpfs", kernel.NO_SUID | kernel.NO_DEVICES, "mode=1777")
    for device, numbers in _DEVICES.items():
        disk.make_device(dev / device, *numbers)
    for link, target in _LINKS.items():
        (dev / link).symlink_to(target)
    disk.set_gpus(dev, record.host(name))


def _mount_proc(root: Path) -> None:
    proc, private = root / "proc", root / "run/muster-lab"
    private.mkdir(mode=0o700)
    # A user namespace, such as Apptainer's, may mount /proc only if one with nothing mounted over it exists.
    _mount(private / "proc", "proc", _INERT)
    _mount(proc, "proc", _INERT)
    for machine_wide in ("sys", "sysrq-trigger", "irq", "bus"):
        if (proc / machine_wide).exists():
            kernel.bind(proc / machine_wide, proc / machine_wide, read_only=True)
    kernel.bind(private / "proc/sys/net", proc / "sys/net")
    boot_id = machine.write_file(private / "boot_id", f"{uuid.uuid4()}\n", 0o444)
    kernel.bind(boot_id, proc / "sys/kernel/random/boot_id", read_only=True)


def _mount_cgroups(top: Path, hierarchies: Sequence[Hierarchy]) -> None:
    if not hierarchies[0].controllers:
        _mount(top, "cgroup2", _INERT)
        return
    _mount(top, "tmpfs", _INERT, "mode=755")
    for hierarchy in hierarchies:
        name = hierarchy.controllers.removeprefix("name=")
        _mount(top / name, "cgroup", _INERT, hierarchy.controllers)
        if "," in name:
            for controller in name.split(","):
                (top / controller).symlink_to(name)
    kernel.mount("", top, flags=kernel.REMOUNT | kernel.READ_ONLY | _INERT, options="mode=755")


if __name__ == "__main__":
    try:
        supervise(State(Path(sys.argv[1])), sys.argv[2])
    except (MusterError, OSError) as error:
        sys.exit(str(error))
