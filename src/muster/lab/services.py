"""Daemons that serve a lab from the machine's own network, such as stand-in cloud servers."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from muster.errors import InputError, MusterError
from muster.lab import daemons, machine
from muster.lab.cgroups import Cgroup
from muster.lab.model import is_host_name
from muster.lab.state import Record, State


def all_services(lab: Record) -> Cgroup:
    return lab.cgroup.child("services")


def log_file(state: State, name: str) -> Path:
    if not is_host_name(name):
        raise InputError(f"{name!r} cannot name a lab service: use letters, digits, '.', '_' and '-'")
    return state.folder / "services" / f"{name}.log"


class Service:
    def __init__(self, state: State, name: str, lab: Record) -> None:
        self.log = log_file(state, name)
        self._cgroup = all_services(lab).child(f"service-{name}")

    @property
    def is_running(self) -> bool:
        return bool(self._cgroup.members())

    def start(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        if not (program := shutil.which(argv[0])):
            raise MusterError(f"cannot start the lab service {self.log.stem}: there is no program {argv[0]}")
        with machine.locked(machine.make_folder(self.log.parent)):
            if not self.is_running:
                daemons.start([os.path.abspath(program), *argv[1:]], self._cgroup, self.log, env)

    def stop(self) -> None:
        self._cgroup.destroy()
