"""Everything that differs between Linux distributions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from muster.slurm.version import SlurmVersion


@dataclass(frozen=True, eq=False)
class Distribution:
    name: str
    ids: tuple[str, ...]
    """Its values of ID in /etc/os-release."""
    release: int
    manager: Literal["apt", "dnf"]
    slurm: SlurmVersion
    """The Slurm that it ships."""
    packages: Mapping[str, tuple[str, ...]]
    """By purpose."""
    sshd_unit: str


_DEBIAN = {
    "repositories": (),
    "munge": ("munge",),
    "controller": ("slurmctld", "slurm-client"),
    "compute": ("slurmd", "slurm-client", "dbus"),
    "login": ("slurm-client",),
    "accounting": ("slurmdbd", "slurm-wlm-mysql-plugin"),
    "database": ("mariadb-server",),
    "pam_adopt": ("libpam-slurm-adopt",),
    "venv": ("python3-venv",),
    "rest": ("slurmrestd", "slurm-wlm-jwt-plugin"),
    "tls_proxy": ("stunnel4",),
    "node_exporter": ("prometheus-node-exporter",),
    "prometheus": ("prometheus",),
}
_EL = {
    "repositories": ("epel-release", "python3-dnf-plugin-versionlock"),
    "munge": ("munge",),
    "controller": ("slurm-slurmctld", "slurm"),
    "compute": ("slurm-slurmd", "slurm"),
    "login": ("slurm",),
    "accounting": ("slurm-slurmdbd",),
    "database": ("mariadb-server",),
    "pam_adopt": ("slurm-pam_slurm",),
    "venv": ("python3.11",),
    "rest": ("slurm-slurmrestd",),
    "tls_proxy": ("stunnel",),
    "node_exporter": ("golang-github-prometheus-node-exporter",),
    "prometheus": ("golang-github-prometheus",),
}

DEBIAN_12 = Distribution("debian-12", ("debian",), 12, "apt", SlurmVersion(22, 5), _DEBIAN, "ssh")
DEBIAN_13 = Distribution("debian-13", ("debian",), 13, "apt", SlurmVersion(24, 11), _DEBIAN, "ssh")
DISTRIBUTIONS = (
    DEBIAN_12,
    DEBIAN_13,
    Distribution("ubuntu-24.04", ("ubuntu",), 24, "apt", SlurmVersion(23, 11), _DEBIAN, "ssh"),
    Distribution("el-9", ("rhel", "rocky", "almalinux", "centos", "ol"), 9, "dnf", SlurmVersion(22, 5), _EL, "sshd"),
)


def find_distribution(os_id: str, version_id: str) -> Distribution | None:
    """The newest row that is no newer than the host. Rolling releases have no version, and take the newest."""
    major = version_id.partition(".")[0]
    rows = [row for row in DISTRIBUTIONS if os_id in row.ids and (not major.isdigit() or row.release <= int(major))]
    return rows[-1] if rows else None
