"""`make cgroup2`: a GPU node on a kernel with only cgroup v2, under QEMU. Each test starts where the last one ended.

The guest is controller and node. Its GPUs are bare device files. With MUSTER_GUEST_FOLDER its disk is kept there.
"""

import json
import os
from pathlib import Path

import pytest
import testinfra
import yaml

from muster.render.facts import Facts, Host
from muster.site.load import load
from muster.subjects.gpu.lock import lock_state
from tests.support import guest
from tests.support.gpus import PROBE, RUN_PROBE, open_cards
from tests.support.site import UNTIL_RELEASED, LabSite, eventually, run

pytestmark = pytest.mark.skipif(os.environ.get("MUSTER_LONG") != "1", reason="boots a VM; set MUSTER_LONG=1")

PACKAGES = ("munge", "slurmctld", "slurmd", "slurm-client", "libpam-slurm-adopt", "logrotate", "systemd-timesyncd")
CARDS = "".join(f"c /dev/nvidia{minor} 0666 root root - 195:{minor}\n" for minor in range(2))
CONFIG = {
    "name": "two",
    "controller": "vm",
    "nodes": [{"names": "vm", "gpus": {"count": 2, "vendor": "nvidia", "driver": {"packages": ["hello"]}}}],
    "queues": [{"name": "a", "nodes": "vm"}],
    "users": [{"name": "ada", "uid": 2001}, {"name": "grace", "uid": 2002, "groups": ["gpu"]}],
    "gpu": {"lock_outside_jobs": True, "admin_group": "gpu"},
    "addresses": {"vm": "10.0.2.15"},
    "slurm": {"MinJobAge": 86400, "MessageTimeout": 60, "PrologFlags": "Contain"},
}
PAM = "/usr/local/lib/muster/gpu/pam"


class GuestSite(LabSite):
    def __init__(self, folder):
        self.path, self.ssh_config = folder / "config.yml", folder / "ssh_config"
        self._inventory = folder / "inventory.json"
        reach = {"ansible_host": "vm", "ansible_ssh_common_args": f"-F {self.ssh_config}", "ansible_timeout": 300}
        self._inventory.write_text(json.dumps({"all": {"hosts": {"vm": reach}}}))
        self.path.write_text(yaml.safe_dump(CONFIG))

    def muster(self, command, *arguments, **options):
        return run("muster", command, self.path, "--inventory", self._inventory, *arguments, **options)

    def host(self, name, user="root"):
        return testinfra.get_host(f"ssh://{user}@vm", ssh_config=str(self.ssh_config), timeout=600, controlpersist=0)

    def release(self, *jobs):
        self.controller.check_output(f"touch {' '.join(f'/var/tmp/go-{job}' for job in jobs)}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = Path(os.environ.get("MUSTER_GUEST_FOLDER") or tmp_path_factory.mktemp("cgroup2"))
    if not (folder / "disk").exists():
        guest.build(folder, PACKAGES, offered=["hello"], files={"etc/tmpfiles.d/cards.conf": CARDS})
    with guest.booted(folder, cpus=2):
        site = GuestSite(folder)
        assert site.controller.check_output("stat -fc %T /sys/fs/cgroup") == "cgroup2fs"
        site.first = site.apply().stdout
        yield site


def cards(site, command=PROBE, user="ada"):
    return open_cards(site.host("vm", user).check_output(command), 2)


def test_the_first_apply_is_proved_with_a_gpu(site):
    assert "with a GPU on vm" in site.first
    assert site.plan()["steps"] == []


def test_a_job_opens_only_its_own_card(site):
    assert len(cards(site, f"srun --mem=50 --gres=gpu:1 {RUN_PROBE}")) == 1
    assert cards(site, f"srun --mem=50 {RUN_PROBE}") == set()


def test_outside_a_job_only_admins_open_a_card(site):
    assert [cards(site, user=user) for user in ("ada", "grace", "root")] == [set(), {0, 1}, {0, 1}]


def test_a_job_that_takes_more_than_its_memory_is_ended(site):
    taking = "srun --mem=64 python3 -c 'b\"x\" * ({} << 20)'"
    ada = site.host("vm", "ada")
    assert ada.run(taking.format(16)).succeeded
    assert "oom" in ada.run(taking.format(200)).stderr.lower()


def test_live_changes_keep_a_job_and_its_limits(site):
    job = site.submit(f"{UNTIL_RELEASED}; {RUN_PROBE} >/var/tmp/cards", "--gres=gpu:1", "--mem=50", "--no-requeue")
    site.await_state(job, "RUNNING")
    site.path.with_name("hook").write_text("#!/bin/sh\n")
    with site.editing() as config:
        config["queues"].append({"name": "b", "nodes": "vm"})
        config["epilog"] = "hook"
        config["slurm"]["KillWait"] = "20"
    assert "Proved" in site.apply().stdout
    site.controller.check_output("systemctl restart slurmd && systemctl daemon-reload")
    site.finish(job)
    assert len(open_cards(site.controller.file("/var/tmp/cards").content_string, 2)) == 1


def test_a_login_joins_the_users_job_or_is_refused(site):
    """Where users work, Muster adopts nobody. So the guest gets the script that it would as a plain node."""
    cluster = load(yaml.safe_dump(CONFIG | {"login": "elsewhere"}).encode()).clusters[0]
    state = lock_state(Host(cluster, Facts(), cluster.kinds("vm"), "vm", group=cluster.nodes["vm"]))
    script = next(file.data.decode() for file in state.files if file.path == PAM)
    site.controller.check_output("sh -c %s pam add", script)
    ssh = "ssh", "-F", site.ssh_config, "-o", "LogLevel=INFO", "ada@vm", "true"
    assert "you have no active jobs" in run(*ssh, expect=255).stderr
    job = site.start_blocked("--gres=gpu:1", "--mem=50")
    eventually(lambda: not run(*ssh, expect=None).returncode, "the adoption")
    assert len(cards(site)) == 1
    assert f"job_{job}/step_extern" in site.host("vm", "ada").check_output("cat /proc/self/cgroup")
    site.finish(job)
    site.controller.check_output(f"{PAM} add")


def test_maintenance_swaps_the_driver_beside_slurms_idle_step_daemon(site):
    vm = site.controller
    assert vm.run("pgrep -f 'slurmstepd infinity'").succeeded and not vm.package("hello").is_installed
    job = site.start_blocked("--mem=50")
    assert "a job is running" in eventually(lambda: vm.run("/usr/local/lib/muster/gpu/driver swap").stderr)
    site.finish(job)
    site.muster("maintain", "--no-upgrade", "--wait", "10m")
    assert vm.check_output("dpkg-query -Wf '${db:Status-Abbrev}' hello").strip() == "hi"
    assert cards(site) == set() and len(cards(site, f"srun --mem=50 --gres=gpu:1 {RUN_PROBE}")) == 1
