"""A root file system that the admin supplies: whether it can boot, and what it takes to boot in a lab."""

import re
from pathlib import Path

from muster.errors import InputError
from muster.lab import machine

_NEEDS = {
    "systemd": ("usr/lib/systemd/systemd", "lib/systemd/systemd"),
    "systemd as /sbin/init": ("usr/sbin/init", "sbin/init"),
    "an SSH server": ("usr/sbin/sshd",),
}
_WRITTEN_FOLDERS = (
    *("dev", "proc", "run", "sys", "var/lib/dbus", "var/lib/muster-lab", "etc/default", "etc/yum.repos.d"),
    *("etc/apt/apt.conf.d", "etc/apt/sources.list.d", "etc/ssh/sshd_config.d", "etc/systemd/logind.conf.d"),
    *(f"etc/systemd/system/{unit}.d" for unit in ("user@.service", "session-.scope", "ssh.service", "sshd.service")),
)
_SOURCE_LISTS = ("etc/apt/sources.list", "etc/apt/sources.list.d/*", "etc/yum.repos.d/*.repo")
# The lab sets each host's address.
_NETWORK_UNITS = ("NetworkManager.service", "systemd-networkd.service", "systemd-networkd.socket", "networking.service")


def checked(rootfs: Path) -> Path:
    tree = rootfs.resolve()
    if not (tree / "etc").is_dir():
        raise InputError(f"{rootfs} is not the folder of a root file system; unpack or mount one, and name that folder")
    if tree == Path("/"):
        raise InputError("a lab cannot boot this machine's own root; copy it to a folder, and name that")
    for folder in _WRITTEN_FOLDERS:
        if not (tree / folder).resolve().is_relative_to(tree):
            raise InputError(f"{rootfs / folder} leads out of the tree through a link; make that link relative")
    if lacking := [need for need, paths in _NEEDS.items() if not any(_is_there(tree / path) for path in paths)]:
        raise InputError(f"{rootfs} cannot boot in a lab: it lacks {' and '.join(lacking)}")
    return tree


def _is_there(path: Path) -> bool:
    """A link is meant for inside the tree, so it is not followed."""
    return path.is_symlink() or path.exists()


def fit(root: Path, sshd_settings: str) -> None:
    """Change a host's own copy, so that nothing waits for a disk or a network that the lab lacks."""
    machine.write_file(root / "etc/fstab", "")
    if (root / "etc/cloud").is_dir() and not (root / "etc/cloud").is_symlink():
        machine.write_file(root / "etc/cloud/cloud-init.disabled", "")
    for unit in _NETWORK_UNITS:
        machine.link(root / "etc/systemd/system" / unit, "/dev/null")
    for path in (path for pattern in _SOURCE_LISTS for path in root.glob(pattern)):
        if path.is_symlink() or (path.is_file() and _is_remote(path.read_text(errors="replace"))):
            path.unlink()
    # EL 8's sshd reads no folder of settings. The first value of a setting wins.
    sshd_config = root / "etc/ssh/sshd_config"
    own = sshd_config.read_bytes() if sshd_config.is_file() and not sshd_config.is_symlink() else b""
    machine.write_file(sshd_config, f"{sshd_settings}PermitRootLogin prohibit-password\n".encode() + own)


def _is_remote(sources: str) -> bool:
    return bool(re.search(r"^(?!\s*(#|gpgkey)).*\b(https?|ftp)://", sources, re.MULTILINE))
