"""A guest under QEMU's software emulation. The guest reaches nothing; only its sshd is reached, from loopback."""

import json
import socket
import subprocess
from contextlib import contextmanager

import testinfra

from muster.lab import machine
from muster.subjects.images.system import DISK_TOOLS
from tests.support.site import eventually, run

_FIRMWARE = "/usr/share/ovmf/OVMF.fd"
_MAC = "52:54:00:12:34:56"
_BOOT_SECONDS = 2400
_NAME = "vm"


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _write_ssh_config(folder, port):
    settings = {
        "Host": _NAME,
        "HostName": "127.0.0.1",
        "Port": port,
        "User": "root",
        "IdentityFile": folder / "key",
        "IdentitiesOnly": "yes",
        "BatchMode": "yes",
        "StrictHostKeyChecking": "accept-new",
        "UserKnownHostsFile": folder / "known_hosts",
        "LogLevel": "ERROR",
    }
    (folder / "ssh_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    return folder / "ssh_config"


def accepts_logins(folder):
    return (
        run("ssh", "-F", folder / "ssh_config", "-o", "ConnectTimeout=60", _NAME, "true", expect=None).returncode == 0
    )


@contextmanager
def running(folder, options, is_ready):
    """Gives a testinfra host for root, once `is_ready(folder)`. QEMU's `options` name the guest's memory and disks.

    `folder` holds root's `key`. It gets console.log, and an ssh_config in which the guest answers to `vm`.
    """
    machine.install_missing({"qemu-system-x86_64": "qemu-system-x86"}, print)
    console, port = folder / "console.log", _free_port()
    console.write_bytes(b"")
    config = _write_ssh_config(folder, port)
    argv = [
        *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults", "-display", "none"),
        *("-machine", "q35", "-accel", "tcg", "-serial", f"file:{console}", "-device", "virtio-rng-pci"),
        *options,
        *("-nic", f"user,model=virtio-net-pci,mac={_MAC},restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
    ]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL) as qemu:

        def has_booted():
            assert qemu.poll() is None, f"QEMU has ended; see {console}"
            assert b"Kernel panic" not in console.read_bytes(), f"the guest's kernel has panicked; see {console}"
            return is_ready(folder)

        try:
            eventually(has_booted, f"the end of the boot in {console}", _BOOT_SECONDS)
            yield testinfra.get_host(f"ssh://{_NAME}", ssh_config=str(config), timeout=600, controlpersist=600)
        finally:
            qemu.kill()


def _seed(folder, public_key):
    """The disk on which cloud-init's NoCloud source finds its settings."""
    user_data = {"disable_root": False, "ssh_authorized_keys": [public_key], "ssh_genkeytypes": ["ed25519"]}
    (folder / "user-data").write_text(f"#cloud-config\n{json.dumps(user_data)}\n")
    (folder / "meta-data").write_text(json.dumps({"instance-id": _NAME, "local-hostname": _NAME}))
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


def _cloud_init_has_finished(folder):
    return b" finished at " in (folder / "console.log").read_bytes()


def booted(disk, folder, uefi=False):
    """`running`, for a qcow2 or a fixed VHD with cloud-init. The disk is not changed."""
    machine.install_missing(DISK_TOOLS | ({_FIRMWARE: "ovmf"} if uefi else {}), print)
    machine.make_ssh_key(folder / "key", "test")
    seed = _seed(folder, (folder / "key.pub").read_text().strip())
    options = [
        *("-vga", "std", "-cpu", "qemu64", "-m", "2048"),
        *("-drive", f"file={disk},format={'qcow2' if disk.suffix == '.qcow2' else 'raw'},if=virtio,snapshot=on"),
        *("-drive", f"file={seed},format=raw,if=virtio,readonly=on"),
        # Whatever the image lists, cloud-init then asks no other source.
        *("-smbios", "type=1,serial=ds=nocloud"),
        *(("-bios", _FIRMWARE) if uefi else ()),
    ]
    return running(folder, options, _cloud_init_has_finished)
