"""Red Hat Enterprise Linux and its rebuilds, with Slurm from EPEL."""

from muster.platforms.platform import Platform
from muster.slurm.version import SlurmVersion

EL_9 = Platform(
    name="el-9",
    family="el",
    ids=("rhel", "rocky", "almalinux", "centos", "ol"),
    release=9,
    manager="dnf",
    slurm=SlurmVersion(22, 5),
    slurm_packages={
        "controller": ("slurm-slurmctld", "slurm"),
        "compute": ("slurm-slurmd", "slurm"),
        "login": ("slurm",),
        "slurmdbd": ("slurm-slurmdbd",),
        "slurmrestd": ("slurm-slurmrestd",),
        "pam_slurm_adopt": ("slurm-pam_slurm",),
    },
    repository_packages=("epel-release", "python3-dnf-plugin-versionlock"),
    repository_file="/etc/yum.repos.d/{}.repo",
    repository_key_file="/etc/pki/rpm-gpg/{}.asc",
    python="/usr/bin/python3.11",
    sshd_unit="sshd",
)
