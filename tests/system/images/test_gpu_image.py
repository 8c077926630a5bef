import json
import shlex

import pytest

from tests.support import qemu
from tests.support.images import inside, traces
from tests.support.site import eventually, run

START_SLURM = """
mungekey && chown munge: /etc/munge/munge.key
useradd --create-home ada
for card in 0 1; do mknod -m 666 /dev/nvidia$card c 195 $card; done
systemctl restart munge slurmctld slurmd
"""
BUILD_CONTAINER = """
mkdir -p /srv/tree/bin && cp /usr/bin/busybox /srv/tree/bin && chroot /srv/tree /bin/busybox --install -s /bin
echo busybox >/srv/tree/is-container
printf 'Bootstrap: scratch\\n%%setup\\ncp -a /srv/tree/. "$APPTAINER_ROOTFS"\\n' >/srv/box.def
apptainer build /srv/box.sif /srv/box.def
"""
OPEN_CARDS = "cat /is-container /proc/self/cgroup; for card in 0 1; do head -c0 /dev/nvidia$card 2>&1; done; true"


def test_the_real_module_is_compiled_for_the_images_kernel(gpu, built):
    (kernel,) = (path.name for path in (built / "rootfs/usr/lib/modules").iterdir())
    shown = inside(built / "rootfs", "modinfo", "--set-version", kernel, "nvidia-current")
    print(shown[:600])
    fields = {key: value.strip() for key, _, value in (line.partition(":") for line in shown.splitlines())}
    assert fields["vermagic"].startswith(f"{kernel} ")
    assert fields["license"] == "NVIDIA"
    assert json.loads((built / "manifest.json").read_text())["packages"]["nvidia-kernel-dkms"].startswith(
        fields["version"]
    )


def test_a_scan_finds_no_secret(built):
    assert traces(built / "rootfs") == []


def test_a_second_build_does_nothing(config, built):
    assert "Nothing to do." in run("muster", "images", config, "--offline").output
    assert built.with_name("latest").resolve() == built


class TestBooted:
    @pytest.fixture(scope="class")
    @classmethod
    def vm(cls, config, built, tmp_path_factory):
        folder = tmp_path_factory.mktemp("bios")
        run("muster", "render", config, "--out", folder)
        with qemu.booted(built / "disk.qcow2", folder) as vm:
            # cgroup.conf is the image's own.
            for name in ("slurm.conf", "gres.conf", "topology.conf"):
                vm.check_output("printf %%s %s >%s", (folder / "emulated" / name).read_text(), f"/etc/slurm/{name}")
            vm.check_output("sh -ec %s", START_SLURM + BUILD_CONTAINER)
            eventually(lambda: vm.run("sinfo -h -o %s", "%T").stdout.strip() == "idle", "an idle node", 600)
            yield vm

    @staticmethod
    def job(vm, options, script):
        argv = ["runuser", "-u", "ada", "--", "srun", "--chdir=/tmp", *options, "apptainer", "exec", "/srv/box.sif"]
        return vm.run(shlex.join([*argv, "sh", "-c", script]))

    def test_it_gets_its_identity_at_boot_and_from_nocloud(self, vm):
        assert len(vm.file("/etc/machine-id").content_string.strip()) == 32
        assert "DataSourceNoCloud" in vm.file("/run/cloud-init/result.json").content_string
        assert vm.check_output("stat -f -c %s /sys/fs/cgroup", "%T") == "cgroup2fs"

    def test_its_kernel_finds_the_module(self, gpu, vm):
        assert vm.check_output("modinfo -F vermagic nvidia-current").split()[0] == vm.check_output("uname -r")

    def test_a_job_in_a_container_gets_only_its_own_gpu(self, vm):
        job = self.job(vm, ["--gres=gpu:1", "--mem=400M"], OPEN_CARDS)
        print(job.stdout)
        assert job.rc == 0, job.stderr
        assert job.stdout.startswith("busybox\n0::/system.slice/") and "slurmstepd.scope/job_" in job.stdout
        denied = [line for line in job.stdout.splitlines() if "Operation not permitted" in line]
        assert len(denied) == 1 and "/dev/nvidia1" in denied[0]

    def test_a_job_in_a_container_ends_at_its_memory_limit(self, vm):
        fill = "dd if=/dev/zero of=/dev/null count=1 bs="
        assert self.job(vm, ["--mem=300M"], f"{fill}20M").rc == 0
        job = self.job(vm, ["--mem=300M"], f"{fill}600M")
        assert job.rc != 0 and "oom" in job.stderr.lower(), job.stderr


def test_the_vhd_boots_by_uefi_as_azure_would_boot_it(built, tmp_path):
    assert (built / "disk.vhd").stat().st_size % 2**20 == 512
    with qemu.booted(built / "disk.vhd", tmp_path, uefi=True) as vm:
        assert vm.file("/sys/firmware/efi").is_directory
