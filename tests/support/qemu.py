"""A disk image under QEMU's software emulation. The guest reaches nothing; only its sshd is reached, from loopback."""

import json
import socket
import subprocess
from contextlib import contextmanager

import testinfra

from muster.images.system import DISK_TOOLS
from muster.lab import machine
from tests.support.site import eventually

_FIRMWARE = "/usr/share/ovmf/OVMF.fd"
_MAC = "52:54:00:12:34:56"
_BOOT_SECONDS = 2400


def _seed(folder, name, public_key):
    """The disk on which cloud-init's NoCloud source finds its settings."""
    user_data = {"disable_root": False, "ssh_authorized_keys": [public_key], "ssh_genkeytypes": ["ed25519"]}
    (folder / "user-data").write_text(f"#cloud-config\n{json.dumps(user_data)}\n")
    (folder / "meta-data").write_text(json.dumps({"instance-id": name, "local-hostname": name}))
    # By default it would wait for a DHCPv6 server too.
    network = {
        "version": 1,
        "config": [{"type": "physical", "name": "eth0", "mac_address": _MAC, "subnets": [{"type": "dhcp4"}]}],
    }
    (folder / "network-config").write_text(json.dumps(network))
    machine.run(["mkfs.vfat", "-C", "-n", "CIDATA", folder / "seed", "1024"])
    machine.run(
        ["mcopy", "-i", folder / "seed", folder / "user-data", folder / "meta-data", folder / "network-config", "::"]
    )
    return folder / "seed"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def booted(disk, folder, name="vm", uefi=False, memory=2048, cpus=1):
    """Gives a testinfra host for root. `disk`, a qcow2 or a fixed VHD with cloud-init, is not changed.

    `folder` gets console.log, and an ssh_config in which the guest answers to `name`.
    """
    machine.install_missing(DISK_TOOLS | {"qemu-system-x86_64": "qemu-system-x86"}, print)
    machine.install_missing({_FIRMWARE: "ovmf"} if uefi else {}, print)
    key, console, port = folder / "key", folder / "console.log", free_port()
    machine.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
    seed = _seed(folder, name, key.with_suffix(".pub").read_text().strip())
    config = folder / "ssh_config"
    config.write_text(
        f"Host {name}\nHostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {key}\nIdentitiesOnly yes\n"
        f"BatchMode yes\nStrictHostKeyChecking accept-new\nUserKnownHostsFile {folder}/known_hosts\nLogLevel ERROR\n"
    )
    argv = [
        *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults", "-display", "none", "-vga", "std"),
        *("-machine", "q35", "-accel", "tcg", "-cpu", "qemu64"),
        *("-m", str(memory), "-smp", str(cpus), "-serial", f"file:{console}", "-device", "virtio-rng-pci"),
        *("-drive", f"file={disk},format={'qcow2' if disk.suffix == '.qcow2' else 'raw'},if=virtio,snapshot=on"),
        *("-drive", f"file={seed},format=raw,if=virtio,readonly=on"),
        *("-nic", f"user,model=virtio-net-pci,mac={_MAC},restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
        # Whatever the image lists, cloud-init then asks no other source.
        *("-smbios", "type=1,serial=ds=nocloud"),
        *(("-bios", _FIRMWARE) if uefi else ()),
    ]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL) as qemu:

        def has_booted():
            assert qemu.poll() is None, f"QEMU has ended; see {console}"
            said = console.read_bytes() if console.exists() else b""
            assert b"Kernel panic" not in said, f"the guest's kernel has panicked; see {console}"
            return b" finished at " in said

        try:
            eventually(has_booted, f"cloud-init's last line in {console}", _BOOT_SECONDS)
            yield testinfra.get_host(f"ssh://{name}", ssh_config=str(config), timeout=600, controlpersist=600)
        finally:
            qemu.kill()
