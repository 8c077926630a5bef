"""The lab of one config file."""

import os
import socket
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from muster.errors import InputError, MusterError
from muster.lab import cgroups, kernel, machine, network, own_tree, services, ssh
from muster.lab.host import Host
from muster.lab.images import DEFAULT_OS, Image, os_of_tree
from muster.lab.machine import Progress
from muster.lab.model import GATEWAY, LabHost, next_address
from muster.lab.repository import Repository, check_package_names
from muster.lab.services import Service
from muster.lab.state import HostRecord, Record, State


def _silent(_: str) -> None:
    pass


class Lab:
    """All state is on disk, so any number of threads and processes may each have their own."""

    gateway = GATEWAY

    def __init__(self, config_path: str | os.PathLike[str]) -> None:
        self.config_path = Path(config_path).resolve()
        self._state = State.of_config(self.config_path)
        self.state_dir = self._state.folder
        self.shared_dir = self._state.shared
        self._cached: tuple[tuple[int, ...], dict[str, str]] = ((), {})

    @property
    def exists(self) -> bool:
        try:
            return self._state.record_file.exists()
        except PermissionError:
            return True

    def hosts(self) -> dict[str, str]:
        """Each host's address, whether it is on or off."""
        return dict(self._addresses())

    def default_system(self) -> str:
        return self._state.require().os

    def systems(self) -> list[str]:
        return self._state.require().systems

    def is_running(self, name: str) -> bool:
        return name in self._addresses() and self._host(name).is_running

    def up(
        self, hosts: Iterable[LabHost], os: str | None = None, progress: Progress = _silent, rootfs: Path | None = None
    ) -> None:
        """Boot the hosts that are new or off, and return once sshd answers on all that are named."""
        hosts = list(hosts)
        if os and rootfs:
            raise InputError("give --os or --rootfs, not both")
        asked = Image(os) if os else None
        machine.require_root("start a lab")
        known = self._state.read()
        if known and known.rootfs and not os:
            rootfs = rootfs or Path(known.rootfs)
        tree = own_tree.checked(rootfs) if rootfs else None
        image = asked or Image((tree and os_of_tree(tree)) or (known.os if known else DEFAULT_OS))
        machine.install_missing(machine.PACKAGES_TO_RUN, progress)
        systems = {image.os, *(host.os for host in known.hosts.values())} if known else {image.os}
        with _explained("start a lab"):
            for system in sorted(systems):
                _fill_cache(Image(system), known.packages if known else [], progress)
            self._state.create()
        with _explained("start a lab"), machine.locked(self.state_dir, shared=True):
            self._set_up(image.os)
            with self._state.editing() as record:
                if tree and not record.hosts:
                    record.rootfs = str(tree)
                for host in hosts:
                    _enrol(record, host, image, tree or image.rootfs, supplied=bool(tree))
            members = [Host(self._state, host.name, record) for host in hosts]
            if off := [member.name for member in members if not member.is_running]:
                progress(f"Booting {', '.join(off) if len(off) <= 8 else f'{len(off)} hosts'}")
            for member in members:
                member.start()
            for member in members:
                member.wait_for_sshd()
                member.set_gpus()

    def provide(self, packages: Iterable[str], progress: Progress = _silent) -> None:
        """Make more packages installable on every host."""
        wanted = set(packages)
        check_package_names(wanted)
        known = self._state.require()
        if new := sorted(wanted - set(known.packages)):
            with self._changing("download packages for a lab"):
                for system in known.systems:
                    _fill_cache(Image(system), new, progress)
                with self._state.editing() as record:
                    record.packages = sorted({*record.packages, *new})

    def add_host(
        self,
        host: LabHost,
        *,
        rootfs: Path | None = None,
        prepare: Callable[[Path], object] | None = None,
    ) -> str:
        """Boot one more host and return its address once sshd answers. A host that fails to boot is removed."""
        with self._changing("add a lab host") as known:
            if rootfs and not (rootfs / "etc").is_dir():
                raise InputError(f"{rootfs} is not a root file system to boot {host.name} from")
            image = Image((rootfs and os_of_tree(rootfs)) or known.os)
            _fill_cache(image, known.packages, _silent)
            with self._state.editing() as record:
                if host.name in record.hosts:
                    raise MusterError(f"the lab already has a host {host.name}; remove it first")
                _enrol(record, host, image, (rootfs or image.rootfs).resolve())
            member = Host(self._state, host.name, record)
            try:
                member.start(prepare)
                member.wait_for_sshd()
            except Exception:
                if self._addresses().get(host.name) == member.record.address:
                    self.remove_host(host.name)
                raise
            return member.record.address

    def remove_host(self, name: str) -> None:
        """Cut the host's power and delete its disk. Does nothing for a host that the lab lacks."""
        if not self.exists:
            return
        with self._changing("remove a lab host") as known:
            if name in known.hosts:
                Host(self._state, name, known).remove()
                with self._state.editing() as record:
                    record.hosts.pop(name, None)

    def stop_host(self, name: str) -> None:
        """Cut the host's power. Its disk and address stay."""
        with self._changing("stop a lab host"):
            self._host(name).stop()

    def start_host(self, name: str) -> None:
        with self._changing("start a lab host"):
            host = self._host(name)
            host.start()
            host.wait_for_sshd()

    def snapshot(self, name: str) -> Path:
        """Copy a host's file system into a tree that `add_host` can boot from, kept until `down`."""
        with self._changing("copy a lab host"):
            host = self._host(name)
            tree = machine.make_folder(self.state_dir / "snapshots") / f"{name}-{os.urandom(4).hex()}"
            host.copy_disk(tree)
            return tree

    def down(self) -> None:
        """Remove all that is left of the lab, whatever state it is in."""
        if not self.state_dir.exists():
            return
        machine.require_root("remove a lab")
        if record := self._state.read():
            # Services go first: they hold the lab open while they add hosts.
            services.all_services(record).destroy()
        with _explained("remove a lab"), suppress(FileNotFoundError), machine.locked(self.state_dir):
            if record := self._state.read():
                record.cgroup.destroy()
            ssh.close_masters(self._state)
            kernel.unmount_beneath(self.state_dir)
            self._state.record_file.unlink(missing_ok=True)
            machine.remove_tree(self.state_dir)

    def connection_vars(self, name: str) -> ssh.HostVars:
        """Ansible's variables for a host. One that the lab lacks is unreachable at once, and nothing is contacted."""
        return ssh.connection_vars(self._state, self._addresses().get(name))

    def inventory(self, groups: Mapping[str, Sequence[str]] = {}) -> Path:
        names = [*self._state.require().hosts, *(name for members in groups.values() for name in members)]
        text = ssh.inventory_text({name: self.connection_vars(name) for name in names}, groups)
        return machine.write_file(ssh.own_folder(self._state) / "inventory.json", text)

    def ssh_config(self) -> Path:
        """A file for `ssh -F`, with which each host answers to its name."""
        self._state.require()
        return ssh.config_file(self._state)

    def ssh_argv(self, host: str, argv: Sequence[str], user: str = "root", tty: bool = False) -> list[str]:
        """The command that runs `argv` in an SSH login, or a shell if `argv` is empty."""
        return ssh.login_argv(self._state, self._host(host).record.address, argv, user, tty)

    def run(
        self, host: str, argv: Sequence[str], user: str = "root", **options: Any
    ) -> "subprocess.CompletedProcess[Any]":
        """`subprocess.run` on a host. Unless `options` say otherwise, output is captured as text and stdin is empty."""
        defaults: dict[str, Any] = {"text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if options.get("input") is None:
            defaults["stdin"] = subprocess.DEVNULL
        return subprocess.run(self.ssh_argv(host, argv, user), **(defaults | options))

    def start_service(self, name: str, argv: Sequence[str], env: Mapping[str, str] = {}) -> None:
        """Start a daemon that lives until `down`, unless it is running. Its output goes to `service_log(name)`."""
        with self._changing("start a lab service") as record:
            Service(self._state, name, record).start(argv, {**os.environ, **env})

    def service_is_running(self, name: str) -> bool:
        record = self._state.read()
        return record is not None and Service(self._state, name, record).is_running

    def stop_service(self, name: str) -> None:
        with self._changing("stop a lab service") as record:
            Service(self._state, name, record).stop()

    def service_log(self, name: str) -> Path:
        return services.log_file(self._state, name)

    def listen(self, port: int = 0) -> tuple[socket.socket, socket.socket]:
        """Two listening sockets with one port: on the machine's 127.0.0.1, and on the gateway for the hosts."""
        with self._changing("listen in a lab"):
            return network.listen(self._state.network, port)

    def _addresses(self) -> dict[str, str]:
        """Parses the record only when it has changed, since an inventory asks once for each host."""
        try:
            status = self._state.record_file.stat()
            version: tuple[int, ...] = (status.st_ino, status.st_mtime_ns, status.st_size)
        except OSError:
            version = ()
        if not version or version != self._cached[0]:
            record = self._state.read()
            self._cached = version, {name: host.address for name, host in record.hosts.items()} if record else {}
        return self._cached[1]

    def _host(self, name: str) -> Host:
        return Host(self._state, name, self._state.require())

    @contextmanager
    def _changing(self, action: str) -> Iterator[Record]:
        """Keep `down` waiting while something is made or changed."""
        machine.require_root(action)
        self._state.require()
        with _explained(action), machine.locked(self.state_dir, shared=True):
            yield self._state.require()

    def _set_up(self, system: str) -> None:
        with machine.locked(self._state.hosts):
            record = self._state.read() or Record(str(self.config_path), system, [])
            # Also true after the machine has rebooted, when the cgroup that the lab was started from may be gone.
            if not any(folder.exists() for folder in record.cgroup.folders):
                self._state.write(replace(record, hierarchies=cgroups.detect(f"muster-lab-{self.state_dir.name}")))
            network.create(self._state.network)
            ssh.set_up(self._state)
            if caller := machine.sudo_caller():
                uid, gid = caller
                os.chown(self.state_dir, -1, gid)
                self.state_dir.chmod(0o750)
                ssh.admit(self._state, uid)


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MusterError(f"cannot {action}: {error}") from error


def _fill_cache(image: Image, packages: Sequence[str], progress: Progress) -> None:
    image.build(progress)
    Repository(image).provide(packages, progress)


def _enrol(record: Record, host: LabHost, image: Image, rootfs: Path, supplied: bool = False) -> None:
    """Put a host in the record. Of one that is there already, only the GPUs change."""
    if known := record.hosts.get(host.name):
        record.hosts[host.name] = replace(known, gpus=host.gpus, gpu_vendor=host.gpu_vendor)
        return
    taken = {other.address for other in record.hosts.values()}
    address, record.addresses_issued = next_address(record.addresses_issued, taken)
    packages = str(Repository(image).folder)
    record.hosts[host.name] = HostRecord(address, image.os, str(rootfs), packages, host.gpus, host.gpu_vendor, supplied)
