"""An image to build, and a look at the result that shares no code with the builder's own."""

import shutil
import subprocess
from pathlib import Path

import yaml

from muster.lab import machine
from muster.subjects.containers import lab_package
from muster.subjects.images.system import DISK_TOOLS


def traces(rootfs: Path, *secrets: str):
    """The files that hold an identity, a private key, or one of the given texts."""
    named = [*rootfs.glob("etc/munge/*"), *rootfs.glob("etc/ssh/ssh_host_*"), *rootfs.glob("var/lib/muster/secrets/*")]
    named += [*rootfs.glob("root/.ssh/*"), *rootfs.glob("var/lib/dbus/machine-id"), *rootfs.glob("var/lib/dkms/mok*")]
    if (rootfs / "etc/machine-id").read_text():
        named.append(rootfs / "etc/machine-id")
    patterns = [r"^-----BEGIN [A-Z ]*PRIVATE KEY-----$", *secrets]
    argv = ["grep", "-rlI", "-D", "skip", *(f"--regexp={pattern}" for pattern in patterns), rootfs]
    found = subprocess.run(argv, capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return sorted({*map(str, named), *found.stdout.split()})


def inside(rootfs: Path, *argv):
    return machine.run_isolated(["chroot", rootfs, *argv])


def _apptainer_source():
    """`containers.install` as a lab would choose: conda-forge's build where there is micromamba, else the makers'."""
    if not (micromamba := shutil.which("micromamba")):
        return {}
    return {"file": str(lab_package.from_conda(micromamba, "1.4.5", print))}


def bare_metal_site(folder, gpu):
    """Its image is folder/images/emulated-cuda/latest once it is built."""
    machine.install_missing(machine.PACKAGES_TO_BUILD | DISK_TOOLS, print)
    image = {
        "name": "cuda",
        "base": "debian-13",
        "kernel": "cloud",
        **({"gpu": gpu} if gpu else {}),
        # The guest has no network, and is its own controller.
        "packages": ["slurmctld", "busybox-static"],
        "formats": ["qcow2", "vhd", "rootfs"],
        "datasources": ["NoCloud"],
        "keep": 1,
    }
    site = {
        "name": "emulated",
        "controller": "vm",
        "addresses": {"vm": "127.0.0.1"},
        "nodes": [{"names": "vm", "cpus": 1, "memory": "1500M", "gpus": 2}],
        "queues": [{"name": "gpu", "nodes": "vm"}],
        "gpu": {"check_before_jobs": False, "route_jobs": False},
        "slurm": {"MessageTimeout": 100, "BatchStartTimeout": 300},
        "containers": {"install": _apptainer_source()},
        "images": [image],
    }
    machine.write_file(folder / "config.yml", yaml.safe_dump(site))
    return folder / "config.yml"
