"""Red Hat Enterprise Linux and its rebuilds, with Slurm from EPEL."""

from dataclasses import replace

from muster.platforms.platform import Packaging, Platform
from muster.slurm.version import SlurmVersion

_NAMES = {
    "controller": ("slurm-slurmctld", "slurm"),
    "compute": ("slurm-slurmd", "slurm"),
    "login": ("slurm",),
    "slurmdbd": ("slurm-slurmdbd",),
    "slurmrestd": ("slurm-slurmrestd",),
    "pam_slurm_adopt": ("slurm-pam_slurm",),
}
_EPELS = Packaging("EPEL", "slurm-libs", _NAMES, rotates_all_logs=True)
_SCHEDMDS = Packaging("SchedMD", "slurm", _NAMES)
_OPENHPCS = Packaging(
    "OpenHPC", "slurm-ohpc", {purpose: tuple(f"{name}-ohpc" for name in names) for purpose, names in _NAMES.items()}
)

EL_9 = Platform(
    name="el-9",
    family="el",
    ids=("rhel", "rocky", "almalinux", "centos", "ol"),
    release=9,
    manager="dnf",
    slurm=SlurmVersion(22, 5),
    packagings=(_EPELS, _SCHEDMDS, _OPENHPCS),
    base_packages=("epel-release", "python3-dnf-plugin-versionlock"),
    repository_file="/etc/yum.repos.d/{}.repo",
    repository_key_file="/etc/pki/rpm-gpg/{}.asc",
    python="/usr/bin/python3",
    sshd_unit="sshd",
)
EL_8 = replace(
    EL_9,
    name="el-8",
    release=8,
    slurm=SlurmVersion(20, 11),
    base_packages=(*EL_9.base_packages, "python3.11"),
    python="/usr/bin/python3.11",
)
EL_10 = replace(EL_9, name="el-10", release=10, slurm=SlurmVersion(24, 5))
