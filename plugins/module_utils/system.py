"""What this host is: its system and its hardware."""

from __future__ import annotations

import glob
import os
import re
import time
from typing import Any

from . import files, gpus

_UPKEEP = {
    "chrony": ("chronyd", "ntpd", "openntpd", "phc2sys", "systemd-timesyncd"),
    "logrotate": ("logrotate",),
    "nftables": ("nft",),
}
"""Packages, each with the programs that do its job."""
_SIGNS = {"debian": "/etc/debian_version", "fedora": "/usr/bin/dnf"}
"""What a system is like, if it does not say."""
_PROGRAM_FOLDERS = ("/usr/sbin", "/usr/local/sbin", "/usr/lib/systemd", "/lib/systemd")


def describe() -> dict[str, Any]:
    lines = (line.partition("=") for line in files.read_text("/etc/os-release").splitlines())
    release = {key: value.strip("\"'") for key, _, value in lines}
    return {
        "id": release.get("ID", ""),
        "like": [*release.get("ID_LIKE", "").split(), *(like for like, path in _SIGNS.items() if os.path.exists(path))],
        "version": release.get("VERSION_ID") or release.get("VERSION_CODENAME", ""),
        "title": release.get("PRETTY_NAME", "an unknown system"),
        "hostname": os.uname().nodename.partition(".")[0],
        "time": time.time(),
        "firewall": _has_firewall(),
        "lacks": [name for name, programs in _UPKEEP.items() if _lacks(name, programs)],
    }


def _has_firewall() -> bool:
    ufw = "ENABLED=yes" in files.read_text("/etc/ufw/ufw.conf").splitlines()
    return ufw or os.path.lexists("/run/systemd/units/invocation:firewalld.service")


def _lacks(package: str, programs: tuple[str, ...]) -> bool:
    """A container's clock is its machine's."""
    if package == "chrony" and os.path.exists("/run/systemd/container"):
        return False
    return not any(os.path.exists(f"{folder}/{name}") for name in programs for folder in _PROGRAM_FOLDERS)


def _cgroup_layout() -> str:
    if os.path.exists("/sys/fs/cgroup/cgroup.controllers"):
        return "v2"
    return "hybrid" if os.path.exists("/sys/fs/cgroup/unified/cgroup.controllers") else "v1"


def hardware() -> dict[str, Any]:
    """As slurmd counts it, but before Slurm is installed."""
    online = glob.glob("/sys/devices/system/cpu/cpu[0-9]*/topology")
    sockets = len({files.read(f"{cpu}/physical_package_id") for cpu in online}) or 1
    cores = len({files.read(f"{cpu}/thread_siblings_list") for cpu in online}) or os.cpu_count() or 1
    kilobytes = re.findall(r"MemTotal:\s+(\d+)", files.read_text("/proc/meminfo"))[0]
    return {
        "sockets": sockets,
        "cores_per_socket": max(1, cores // sockets),
        "threads_per_core": max(1, len(online) // cores),
        "memory": int(kilobytes) // 1024,
        "gpus": gpus.discover(),
        "cgroup": _cgroup_layout(),
    }
