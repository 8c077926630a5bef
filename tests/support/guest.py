"""The lab's Debian 13 with a kernel of its own, which has the NFS and the packet filter that lab hosts lack.

It has neither an initramfs nor cloud-init, since every second of a boot costs many under emulation.
"""

from pathlib import Path

from muster.lab import disk, machine
from muster.lab.images import Image
from muster.lab.repository import Repository
from tests.support import qemu

_PACKAGES = ("nfs-kernel-server", "nfs-common", "kmod", "udev", "ufw")
_KERNEL = "linux-image-cloud-amd64"
_KERNEL_OPTIONS = "root=/dev/nvme0n1 rootwait rw console=ttyS0 net.ifnames=0 mitigations=off no_timer_check quiet"
_NETWORK = """\
[Service]
ExecStartPre=modprobe virtio_net
ExecStartPre=ip address replace 10.0.2.15/24 dev eth0
ExecStartPre=ip link set eth0 up
TimeoutSec=infinity
"""
_INSTALL = f"""
mount --bind "$1" "$0/{disk.REPOSITORY}" && mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
chroot "$0" sh -ec '
    export DEBIAN_FRONTEND=noninteractive
    apt-get -qq update
    apt-get -qq install --no-install-recommends {" ".join(_PACKAGES)}'
"""


def build(folder: Path) -> None:
    """Leaves `vmlinuz`, `disk` and root's `key` in the folder."""
    image, tree = Image("debian-13"), folder / "tree"
    image.build(print)
    repository = Repository(image)
    repository.provide([*_PACKAGES, _KERNEL], print)
    machine.run(["cp", "--archive", image.rootfs, tree])
    machine.make_ssh_key(folder / "key")
    disk.personalise(tree, "vm", (folder / "key.pub").read_text())
    machine.write_file(tree / "etc/systemd/system/ssh.service.d/network.conf", _NETWORK)
    machine.write_file(tree / "etc/systemd/system.conf.d/slow.conf", "[Manager]\nDefaultTimeoutStartSec=infinity\n")
    machine.run_isolated(["sh", "-c", _INSTALL, tree, repository.folder])
    kernel = max(repository.folder.glob("linux-image-[0-9]*-cloud-amd64_*.deb"))
    machine.run(["dpkg-deb", "--extract", kernel, tree])
    (vmlinuz,) = tree.glob("boot/vmlinuz-*")
    machine.run(["chroot", tree, "depmod", vmlinuz.name.removeprefix("vmlinuz-")])
    vmlinuz.rename(folder / "vmlinuz")
    machine.run(["mke2fs", "-q", "-t", "ext4", "-d", tree, folder / "disk", "2G"])
    machine.remove_tree(tree)


def booted(folder: Path):
    """Gives a testinfra host for root."""
    options = [
        *("-m", "1024", "-kernel", folder / "vmlinuz", "-append", _KERNEL_OPTIONS),
        *("-device", "nvme,drive=root,serial=root"),
        *("-drive", f"file={folder}/disk,format=raw,if=none,id=root,snapshot=on"),
    ]
    return qemu.running(folder, options, qemu.accepts_logins)
