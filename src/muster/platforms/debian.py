"""Debian and Ubuntu."""

from dataclasses import replace

from muster.platforms.platform import Packaging, Platform
from muster.slurm.version import SlurmVersion

_DEBIANS = Packaging(
    "Debian",
    "slurm-wlm-basic-plugins",
    {
        "controller": ("slurmctld", "slurm-client"),
        "compute": ("slurmd", "slurm-client", "dbus"),
        "login": ("slurm-client",),
        "slurmdbd": ("slurmdbd", "slurm-wlm-mysql-plugin"),
        "slurmrestd": ("slurmrestd", "slurm-wlm-jwt-plugin"),
        "pam_slurm_adopt": ("libpam-slurm-adopt",),
    },
)
_SCHEDMDS = Packaging(
    "SchedMD",
    "slurm-smd",
    {
        # Its plugins are all in the base package, which nothing else would hold.
        "controller": ("slurm-smd-slurmctld", "slurm-smd-client", "slurm-smd"),
        "compute": ("slurm-smd-slurmd", "slurm-smd-client", "slurm-smd", "dbus"),
        "login": ("slurm-smd-client", "slurm-smd"),
        "slurmdbd": ("slurm-smd-slurmdbd",),
        "slurmrestd": ("slurm-smd-slurmrestd",),
        "pam_slurm_adopt": ("slurm-smd-libpam-slurm-adopt",),
    },
)

DEBIAN_12 = Platform(
    name="debian-12",
    family="debian",
    ids=("debian",),
    release=12,
    manager="apt",
    slurm=SlurmVersion(22, 5),
    packagings=(_DEBIANS, _SCHEDMDS),
    base_packages=(),
    repository_file="/etc/apt/sources.list.d/{}.sources",
    repository_key_file="/etc/apt/keyrings/{}.asc",
    python="/usr/bin/python3",
    sshd_unit="ssh",
)
DEBIAN_13 = replace(DEBIAN_12, name="debian-13", release=13, slurm=SlurmVersion(24, 11))
DEBIAN_14 = replace(DEBIAN_12, name="debian-14", release=14, slurm=SlurmVersion(26, 5))
UBUNTU_22 = replace(DEBIAN_12, name="ubuntu-22.04", ids=("ubuntu",), release=22, slurm=SlurmVersion(21, 8))
UBUNTU_24 = replace(UBUNTU_22, name="ubuntu-24.04", release=24, slurm=SlurmVersion(23, 11))
