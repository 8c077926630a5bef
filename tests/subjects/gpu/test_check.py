"""The check before each job."""

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.slurm.hostlist import fold
from muster.subjects.gpu.host import gpu_check, gpu_fence


@pytest.fixture
def node(tree, monkeypatch):
    """Runs the check for a job that has these GPUs, and gives its status and the reason of the drain."""
    tree.write(
        "etc/gres.conf", "NodeName=g[1-2] Name=gpu File=/dev/nvidia[0-1]\nNodeName=g3 Name=gpu File=/dev/nvidia7"
    )
    tree.write("bin/scontrol", f'#!/bin/sh\necho "$*" > {tree.root}/scontrol').chmod(0o755)

    def check(gpus, *flags):
        monkeypatch.setenv("SLURM_JOB_GPUS", gpus)
        status = gpu_check.main(["--node=g2", f"--slurm-conf={tree.root}/etc/slurm.conf", *flags], tree.root)
        call = tree.folder / "scontrol"
        said = call.read_text().strip() if call.exists() else ""
        return status, said.removeprefix("update NodeName=g2 State=DRAIN Reason=GPU check: ")

    return check


@pytest.fixture
def two_cards(tree):
    tree.nvidia("0000:07:00.0", 0, "Tesla T4")
    tree.nvidia("0000:0f:00.0", 1, "Tesla T4")


def test_a_sound_node_passes(node, two_cards):
    assert node("0,1", "--before-job") == (0, "")


@pytest.mark.parametrize(("gpus", "status"), [("1", 1), ("0", 0)])
def test_a_missing_card_drains_the_node_and_stops_only_the_job_that_has_it(node, tree, two_cards, gpus, status):
    tree.list_cards(tree.rows[0])
    assert node(gpus, "--before-job") == (status, "/dev/nvidia1 is missing")


def test_a_driver_that_cannot_be_used_drains_the_node(node, tree, two_cards):
    tree.list_cards("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 535.261", 18)
    assert node("0", "--before-job") == (
        1,
        "nvidia-smi fails: Failed to initialize NVML: Driver/library version mismatch",
    )


@pytest.mark.parametrize(
    ("cgroup", "gpus", "flags", "drains"),
    [
        ("0::/user.slice/user-2001.slice/session-4.scope", "1", [], True),
        ("0::/user.slice/user-2001.slice/session-4.scope", "0", [], False),
        ("0::/user.slice/user-2001.slice/session-4.scope", "1", ["--allow-busy"], False),
        ("0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0", "1", [], False),
        ("6:freezer:/slurm_g2/uid_2001/job_7/step_0\n1:name=systemd:/system.slice/slurmd.service", "1", [], False),
    ],
)
def test_a_card_is_busy_only_with_a_process_outside_slurm(node, tree, two_cards, cgroup, gpus, flags, drains):
    tree.compute("00000000:0F:00.0, 4242")
    tree.write("proc/4242/cgroup", cgroup)
    tree.write("proc/4242/comm", "python")
    busy = 1, "/dev/nvidia1 is busy with process 4242 (python) outside Slurm"
    assert node(gpus, "--before-job", *flags) == (busy if drains else (0, ""))


def test_an_amd_card_is_busy_with_whoever_has_memory_on_it(node, tree):
    tree.write("etc/gres.conf", "Name=gpu File=/dev/dri/renderD[128-129]")
    for index in range(2):
        tree.amd(index + 1, 0x23 + index, 128 + index)
        tree.write(f"sys/class/kfd/kfd/proc/77/vram_{5001 + index}", index * 4096000)
    tree.write("proc/77/cgroup", "0::/system.slice/miner.service")
    tree.write("proc/77/comm", "miner")
    assert node("0", "--before-job") == (0, "")
    assert node("1", "--before-job") == (1, "/dev/dri/renderD129 is busy with process 77 (miner) outside Slurm")


def test_by_itself_the_check_only_reports(node, tree, two_cards, capsys):
    (tree.folder / "dev/nvidia0").unlink()
    assert node("") == (1, "")
    assert capsys.readouterr().out == "/dev/nvidia0 is missing\n"


@given(st.sets(st.from_regex(r"r[0-9]n[0-9]{1,3}", fullmatch=True), min_size=1, max_size=12), st.data())
def test_it_finds_its_node_in_any_hostlist_that_muster_writes(names, data):
    line = f"NodeName={fold(names)} Name=gpu File=/dev/nvidia[2,10]"
    node = data.draw(st.sampled_from(sorted(names)))
    assert gpu_check.configured_units(line, node) == [("/dev/nvidia2",), ("/dev/nvidia10",)]
    assert bool(gpu_check.configured_units(line, f"{node}0")) == (f"{node}0" in names)


def test_gpus_are_numbered_by_type_and_then_by_line():
    lines = ["Type=t4 File=/dev/nvidia3", "Type=1g.5gb MultipleFiles=/dev/nvidia1,/dev/c7", "Type=t4 File=/dev/nvidia0"]
    units = gpu_check.configured_units("\n".join(f"Name=gpu {line}" for line in lines), "n")
    assert units == [("/dev/nvidia3",), ("/dev/nvidia0",), ("/dev/nvidia1", "/dev/c7")]


@pytest.fixture
def v2_cgroup():
    tops = [
        top for top in map(Path, ("/sys/fs/cgroup", "/sys/fs/cgroup/unified")) if (top / "cgroup.controllers").exists()
    ]
    if os.geteuid() or not tops or not os.access(tops[0], os.W_OK):
        pytest.skip("needs root and a writable cgroup v2 hierarchy")
    folder = tops[0] / f"muster-test-{os.getpid()}"
    (folder / "job").mkdir(parents=True)
    yield folder
    (folder / "job").rmdir()
    folder.rmdir()


def test_the_fence_on_cgroup_v2_denies_just_its_devices_and_can_be_moved_and_lifted(v2_cgroup):
    def open_devices():
        script = (
            f"echo 0 > {v2_cgroup}/job/cgroup.procs; for d in zero full urandom; do true < /dev/$d && echo $d; done"
        )
        return subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout.split()

    zero, full = (1, 5), (1, 7)
    for _ in range(70):  # A cgroup takes 64 programs at most.
        gpu_fence.deny_in_v2(str(v2_cgroup), [zero, full])
    assert open_devices() == ["urandom"]
    gpu_fence.deny_in_v2(str(v2_cgroup), [full])
    assert open_devices() == ["zero", "urandom"]
    gpu_fence.deny_in_v2(str(v2_cgroup), [])
    assert open_devices() == ["zero", "full", "urandom"]
