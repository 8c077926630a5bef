"""What a lab keeps on disk. The record is written before anything is made, so `down` can find it all after a crash."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from muster.errors import InputError, MusterError
from muster.lab import machine
from muster.lab.cgroups import Cgroup, Hierarchy
from muster.lab.model import LabHost

# Not under /run: the hosts' disks would fill it.
LABS = Path("/var/lib/muster/labs")


@dataclass
class HostRecord:
    address: str
    os: str
    rootfs: str
    packages: str
    gpus: int
    gpu_vendor: str
    supplied: bool = False
    """Whether `rootfs` is the admin's own."""

    def host(self, name: str) -> LabHost:
        return LabHost(name, self.gpus, self.gpu_vendor)


@dataclass
class Record:
    config: str
    os: str
    hierarchies: list[Hierarchy]
    addresses_issued: int = 0
    packages: list[str] = field(default_factory=list)
    hosts: dict[str, HostRecord] = field(default_factory=dict)
    rootfs: str = ""
    """The admin's own tree, if the lab began with one."""

    @property
    def systems(self) -> list[str]:
        return sorted({self.os, *(host.os for host in self.hosts.values())})

    @property
    def cgroup(self) -> Cgroup:
        return Cgroup(tuple(self.hierarchies))


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record_file = folder / "lab.json"
        self.network = folder / "network"
        self.hosts = folder / "hosts"
        self.ssh = folder / "ssh"
        self.shared = folder / "shared"

    @classmethod
    def of_config(cls, config: Path) -> "State":
        return cls(LABS / hashlib.sha256(os.fsencode(config)).hexdigest()[:12])

    def create(self) -> None:
        # The hosts' disks hold set-uid programs and secrets that are not for the machine's other users.
        machine.make_folder(self.folder.parent)
        self.folder.mkdir(mode=0o750, exist_ok=True)
        machine.make_folder(self.hosts)

    def read(self) -> Record | None:
        try:
            fields = json.loads(self.record_file.read_bytes())
        except FileNotFoundError:
            return None
        except PermissionError as error:
            raise MusterError(f"the lab in {self.folder} is not open to this user; run `muster lab up`") from error
        fields["hierarchies"] = [Hierarchy(**entry) for entry in fields["hierarchies"]]
        fields["hosts"] = {name: HostRecord(**entry) for name, entry in fields["hosts"].items()}
        return Record(**fields)

    def require(self) -> Record:
        if (record := self.read()) is None:
            raise InputError("this file has no lab; start one with `muster lab up`")
        return record

    def write(self, record: Record) -> None:
        # A stand-in that an earlier release started reads this too, and knows no key for the admin's own trees.
        fields = asdict(record)
        for entry, key in ((fields, "rootfs"), *((host, "supplied") for host in fields["hosts"].values())):
            if not entry[key]:
                del entry[key]
        machine.write_file(self.record_file, json.dumps(fields, indent=1))

    @contextmanager
    def editing(self) -> Iterator[Record]:
        with machine.locked(self.hosts):
            record = self.require()
            yield record
            self.write(record)
