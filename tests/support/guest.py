"""The lab's Debian 13 with a kernel of its own, which has the NFS, packet filter and cgroup v2 that lab hosts lack.

It has neither an initramfs nor cloud-init, since every second of a boot costs many under emulation.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from muster.lab import Lab, LabHost, disk, machine
from muster.lab.images import Image
from muster.lab.repository import Repository
from tests.support import qemu

_KERNEL = "linux-image-cloud-amd64"
_KERNEL_OPTIONS = "root=/dev/nvme0n1 rootwait rw console=ttyS0 net.ifnames=0 mitigations=off no_timer_check quiet"
_NETWORK = """\
[Service]
ExecStartPre=modprobe virtio_net
ExecStartPre=ip address replace 10.0.2.15/24 dev eth0
ExecStartPre=ip link set eth0 up
TimeoutSec=infinity
"""
# The services are for the guest's kernel, so none starts on this machine's.
_INSTALL = """
printf '#!/bin/sh\\nexit 101\\n' | install /dev/stdin /usr/sbin/policy-rc.d
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends kmod udev "$@"
rm /usr/sbin/policy-rc.d
"""


def _tree_with(folder: Path, packages: Sequence[str], offered: Sequence[str]) -> Path:
    lab = Lab(folder / "lab.yml")
    try:
        lab.up([LabHost("vm")], "debian-13")
        lab.provide(["kmod", "udev", _KERNEL, *packages, *offered])
        lab.run("vm", ["sh", "-ec", _INSTALL, "sh", *packages], check=True)
        return Path(shutil.move(lab.snapshot("vm"), folder / "tree"))
    finally:
        lab.down()


def build(folder: Path, packages: Sequence[str], offered: Sequence[str] = (), files: Mapping[str, str] = {}) -> None:
    """Leaves `vmlinuz`, `disk` and every user's `key` in the folder. The guest can install the `offered` packages."""
    tree, repository = _tree_with(folder, packages, offered), Repository(Image("debian-13")).folder
    machine.make_ssh_key(folder / "key")
    disk.personalise(tree, "vm", (folder / "key.pub").read_text())
    for path in (repository / "Packages", *(path for name in offered for path in repository.glob(f"{name}_*.deb"))):
        shutil.copy(path, tree / disk.REPOSITORY)
    own = {
        "etc/systemd/system/ssh.service.d/network.conf": _NETWORK,
        "etc/systemd/system.conf.d/slow.conf": "[Manager]\nDefaultTimeoutStartSec=infinity\n",
    }
    for path, text in (own | dict(files)).items():
        machine.write_file(tree / path, text)
    kernel = max(repository.glob("linux-image-[0-9]*-cloud-amd64_*.deb"))
    machine.run(["dpkg-deb", "--extract", kernel, tree])
    (vmlinuz,) = tree.glob("boot/vmlinuz-*")
    machine.run(["chroot", tree, "depmod", vmlinuz.name.removeprefix("vmlinuz-")])
    shutil.move(vmlinuz, folder / "vmlinuz")
    machine.run(["mke2fs", "-q", "-t", "ext4", "-d", tree, folder / "disk", "2G"])
    machine.remove_tree(tree)


def booted(folder: Path, cpus: int = 1):
    """Gives a testinfra host for root."""
    options = [
        *("-m", "1024", "-smp", str(cpus), "-kernel", folder / "vmlinuz", "-append", _KERNEL_OPTIONS),
        *("-device", "nvme,drive=root,serial=root"),
        *("-drive", f"file={folder}/disk,format=raw,if=none,id=root,snapshot=on"),
    ]
    return qemu.running(folder, options, qemu.accepts_logins)
