"""A stand-in's VMs: hosts of a lab, or with no lab mere records."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from threading import Thread
from typing import Literal

from muster.errors import MusterError
from muster.lab.lab import Lab
from muster.lab.model import LabHost
from muster.lab.standin.faults import Fault, Faults

_RUN_AT_ONCE = 4
_RUN_SCRIPT = "f=/var/lib/startup-data && umask 077 && cat >$f && chmod u+x $f && umask 022 && $f >$f.log 2>&1"


@dataclass(eq=False)
class Machine:
    """Its state changes in the background, so a stand-in keeps the object and reads it when asked."""

    name: str
    startup: str = field(repr=False)
    state: Literal["booting", "running", "failed", "gone"] = "booting"
    address: str = ""
    error: str = ""
    host: str = ""
    """Its name in the lab."""


class Machines:
    """Records that run at once, at addresses that are reserved for documentation."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._serial = count(1)
        self.live: list[Machine] = []
        self.default_rootfs: Path | None = None

    def boot(
        self, name: str, startup: str = "", *, gpus: int = 0, gpu_vendor: str = "nvidia", rootfs: Path | None = None
    ) -> Machine:
        """Returns at once. `startup` is run as root, like cloud-init's script; `rootfs` is from `Lab.snapshot`."""
        machine = Machine(name, startup)
        self.live.append(machine)
        if not self._faults.strikes(Fault.NEVER_BOOTS, name):
            self._switch_on(machine, gpus, gpu_vendor, rootfs or self.default_rootfs)
        return machine

    def remove(self, machine: Machine) -> None:
        """Returns at once. The state is "gone" from then on, while the host may live a moment longer."""
        if machine.state != "gone":
            machine.state = "gone"
            self.live.remove(machine)
            self._switch_off(machine)

    def _switch_on(self, machine: Machine, gpus: int, gpu_vendor: str, rootfs: Path | None) -> None:
        machine.address, machine.state = f"2001:db8::{next(self._serial):x}", "running"

    def _switch_off(self, machine: Machine) -> None:
        pass


class LabMachines(Machines):
    def __init__(self, faults: Faults, lab: Lab) -> None:
        super().__init__(faults)
        self.lab = lab
        self._workers = ThreadPoolExecutor(_RUN_AT_ONCE)
        self._boots: dict[str, Future[None]] = {}

    def _switch_on(self, machine: Machine, gpus: int, gpu_vendor: str, rootfs: Path | None) -> None:
        taken = {*self.lab.hosts(), *self._boots}
        machine.host = machine.name
        while machine.host in taken:
            machine.host = f"{machine.name[:56]}-{next(self._serial)}"
        host = LabHost(machine.host, gpus, gpu_vendor)
        self._boots[machine.host] = self._workers.submit(self._boot, machine, host, rootfs)

    def _boot(self, machine: Machine, host: LabHost, rootfs: Path | None) -> None:
        try:
            machine.address = self.lab.add_host(host, rootfs=rootfs)
        except MusterError as error:
            print(f"{machine.name}: {error}", file=sys.stderr, flush=True)
            machine.error = str(error)
        if machine.state == "booting":
            machine.state = "failed" if machine.error else "running"
        # As in a cloud, the VM counts as running before its script has run, and whatever that does.
        if machine.state == "running" and machine.startup.startswith("#!"):
            self.lab.run(host.name, ["sh", "-c", _RUN_SCRIPT], input=machine.startup)

    def _switch_off(self, machine: Machine) -> None:
        def remove() -> None:
            if not self._boots[machine.host].cancel():
                wait([self._boots[machine.host]])
            self.lab.remove_host(machine.host)
            del self._boots[machine.host]

        if machine.host:
            Thread(target=remove).start()
