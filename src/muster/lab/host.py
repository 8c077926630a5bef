"""One host's power switch and disk, seen from outside."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from muster.errors import MusterError
from muster.lab import connect, daemons, disk, kernel, machine, network, ssh
from muster.lab.state import Record, State

_BOOT_TIMEOUT = 300


class Host:
    def __init__(self, state: State, name: str, lab: Record) -> None:
        if name not in lab.hosts:
            known = ", ".join(lab.hosts) or "none"
            raise MusterError(f"the lab has no host {name!r} (it has {known}); `muster lab up` adds new hosts")
        self.name = name
        self.record = lab.hosts[name]
        self.cgroup = lab.cgroup.child(f"host-{name}")
        self.folder = state.hosts / name
        self.root = self.folder / "root"
        self.pid_file = self.folder / "init.pid"
        self._state = state
        self._log = self.folder / "boot.log"
        self._power = self.folder / "power"

    @property
    def is_running(self) -> bool:
        return connect.is_locked(str(self._power))

    def start(self, prepare: Callable[[Path], object] | None = None) -> bool:
        """Switch the host on, making its disk if it has none. False if it was on already."""
        with self._locked():
            if self.is_running:
                return False
            self._cut_power()
            self._make_disk(prepare)
            argv = [sys.executable, "-P", "-m", "muster.lab.boot", str(self._state.folder), self.name]
            env = {"PATH": machine.SYSTEM_PATH, "PYTHONPATH": str(Path(__file__).parents[2])}
            daemons.start(argv, self.cgroup.child("supervisor"), self._log, env, life=self._power)
            return True

    def wait_for_sshd(self) -> None:
        deadline = time.monotonic() + _BOOT_TIMEOUT
        # Probing before the host is on the bridge would cost a second's wait for ARP.
        while not (self.pid_file.exists() and network.sshd_answers(self._state.network, self.record.address)):
            if not self.is_running:
                raise MusterError(f"lab host {self.name} did not boot:\n{daemons.log_tail(self._log)}")
            if time.monotonic() > deadline:
                raise MusterError(
                    f"sshd on lab host {self.name} does not answer; see `journalctl -D {self.root}/var/log/journal`"
                )
            time.sleep(0.1)

    def set_gpus(self) -> None:
        # A host that is off or rebooting makes its device nodes as it boots.
        with self._locked(), suppress(FileNotFoundError):
            dev = Path("/proc", self.pid_file.read_text(), "root/dev")
            if self.is_running and not os.path.samefile(dev, "/dev"):
                disk.set_gpus(dev, self.record.host(self.name))

    def stop(self) -> None:
        with self._locked():
            self._cut_power()

    def remove(self) -> None:
        with self._locked():
            self._cut_power()
            kernel.unmount_beneath(self.folder)
            machine.remove_tree(self.folder)

    def copy_disk(self, target: Path) -> None:
        with self._locked():
            root = disk.mount(self.folder, Path(self.record.rootfs))
            for attempts_left in (2, 1, 0):
                try:
                    machine.run_isolated(["cp", "--archive", "--reflink=auto", "--no-target-directory", root, target])
                    return
                except MusterError:
                    # A running host may delete a file between its listing and its copy.
                    machine.remove_tree(target)
                    if not attempts_left:
                        raise

    def _locked(self) -> AbstractContextManager[None]:
        return machine.locked(machine.make_folder(self.folder))

    def _cut_power(self) -> None:
        self.cgroup.destroy()
        self.pid_file.unlink(missing_ok=True)
        network.unplug(self._state.network, self.record.address)

    def _make_disk(self, prepare: Callable[[Path], object] | None) -> None:
        root = disk.mount(self.folder, Path(self.record.rootfs))
        made = self.folder / "made"
        if not made.exists():
            disk.personalise(root, self.name, ssh.public_key(self._state), self.record.supplied)
            if prepare:
                prepare(root)
            made.touch()
