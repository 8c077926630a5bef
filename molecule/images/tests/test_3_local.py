import json

import pytest

from muster.lab import machine
from muster.lab.model import LabHost
from tests.support.images import inside, traces
from tests.support.site import run


@pytest.fixture(scope="module")
def built(local_build):
    config, build = local_build
    assert build.wait() == 0, config.with_name("output").read_text()
    return (config.parent / "images/emulated-cuda/latest").resolve()


def test_it_has_slurm_with_its_limits_and_the_rest_of_a_node(built):
    packages = json.loads((built / "manifest.json").read_text())["packages"]
    assert {"slurmd", "munge", "cloud-init", "rdma-core", "linux-image-cloud-amd64"} <= packages.keys()
    assert inside(built / "rootfs", "slurmd", "-V").startswith("slurm-wlm 24.11")
    assert "ConstrainDevices=yes" in (built / "rootfs/etc/slurm/cgroup.conf").read_text()


def test_a_scan_finds_no_secret(built):
    assert traces(built / "rootfs") == []


def test_its_disks_have_the_forms_that_qemu_and_azure_take(built):
    machine.run(["qemu-img", "check", built / "disk.qcow2"])
    with (built / "disk.vhd").open("rb") as vhd:
        assert b"GRUB" in vhd.read(512) and vhd.read(8) == b"EFI PART"
        assert vhd.seek(-512, 2) % 2**20 == 0 and vhd.read(8) == b"conectix"


def test_a_lab_host_boots_its_root_file_system(site, built):
    site.lab.add_host(LabHost("metal"), rootfs=built / "rootfs")
    try:
        assert site.host("metal").check_output("apptainer --version").startswith("apptainer version")
        assert not site.host("metal").file("/run/cloud-init/result.json").exists
    finally:
        site.lab.remove_host("metal")


def test_a_second_build_does_nothing(local_build, built):
    assert "Nothing to do." in run("muster", "images", local_build[0], "--offline").output
