"""Debian and Ubuntu."""

from dataclasses import replace

from muster.platforms.platform import Platform
from muster.slurm.version import SlurmVersion

DEBIAN_12 = Platform(
    name="debian-12",
    family="debian",
    ids=("debian",),
    release=12,
    manager="apt",
    slurm=SlurmVersion(22, 5),
    slurm_packages={
        "controller": ("slurmctld", "slurm-client"),
        "compute": ("slurmd", "slurm-client", "dbus"),
        "login": ("slurm-client",),
        "slurmdbd": ("slurmdbd", "slurm-wlm-mysql-plugin"),
        "slurmrestd": ("slurmrestd", "slurm-wlm-jwt-plugin"),
        "pam_slurm_adopt": ("libpam-slurm-adopt",),
    },
    repository_packages=(),
    repository_file="/etc/apt/sources.list.d/{}.sources",
    repository_key_file="/etc/apt/keyrings/{}.asc",
    python="/usr/bin/python3",
    sshd_unit="ssh",
)
DEBIAN_13 = replace(DEBIAN_12, name="debian-13", release=13, slurm=SlurmVersion(24, 11))
UBUNTU_24 = replace(DEBIAN_12, name="ubuntu-24.04", ids=("ubuntu",), release=24, slurm=SlurmVersion(23, 11))
