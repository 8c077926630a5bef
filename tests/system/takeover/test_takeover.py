"""Today's code takes over a lab that the release built. Each test starts from where the last one ended."""

import os
import shutil

import pytest

from muster.lab.standin.launch import running_in
from tests.release.interface import BACKUP, SITE, lost, recorded, resource_names
from tests.release.released import CHECKOUT
from tests.release.scene import LEAVING, OLD_JOB, ReleasedSite, live_keys, read_json
from tests.support.site import LabSite, eventually, run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a lab needs root")
HOSTS = ("ctl", "gpu1")


@pytest.fixture(scope="module")
def old(release, tmp_path_factory):
    site = ReleasedSite(release, tmp_path_factory.mktemp("takeover"))
    try:
        site.build()
        yield site
    finally:
        site.lab.down()


@pytest.fixture(scope="module")
def jobs(old):
    return old.begin_removals()


@pytest.fixture(scope="module")
def site(release, old, jobs):
    # An upgrade replaces the package under the stand-ins, which go on running and start today's code for each new VM.
    shutil.rmtree(release.root / "src")
    (release.root / "src").symlink_to(CHECKOUT / "src")
    return LabSite(old.path)


def resources(site):
    return resource_names({host: read_json(site, host, "host.json")["roles"] for host in HOSTS})


def expect_first_run(site, job, state):
    assert site.job(job) == state
    assert site.controller.check_output("squeue -h -t all -j %s -O RestartCnt", job).strip() == "0"


def test_plan_and_status_print_the_same_keys(site):
    assert lost(recorded("live"), live_keys(site)) == []


def test_an_apply_ends_no_job_and_keeps_the_removals_pending(site, jobs):
    before, machines = resources(site), site.lab.hosts()
    site.lab_up()
    site.apply("--yes")
    for job in jobs.values():
        expect_first_run(site, job, "RUNNING")
    assert site.queues() == {"gpu": "up", "az": "up", "leaving": "drain", "cc": "drain"}
    removals = {item["target"]: item["jobs"] for item in site.status()["removals"] if item["kind"] == "queue"}
    assert removals == {queue: [jobs[queue]] for queue in LEAVING}
    assert site.lab.hosts() == machines
    assert lost(before, resources(site)) == []


def test_the_removals_finish_once_their_jobs_have(site, jobs):
    cyclecloud = running_in(site.lab, "cyclecloud")
    assert len(cyclecloud.machines()) == 1
    # Its VM boots during the apply, and the next test waits for it.
    jobs["az"] = site.submit_blocked("-p", "az")
    site.finish(*(jobs[queue] for queue in LEAVING))
    for queue in LEAVING:
        expect_first_run(site, jobs[queue], "COMPLETED")
    site.apply("--yes", "--wait", "10m")
    assert site.queues() == {"gpu": "up", "az": "up"}
    assert set(site.controller.check_output("sinfo -a -h -N -o %N").split()) == {"gpu1", "az-1", "az-2"}
    eventually(lambda: not cyclecloud.machines(), "the removed queue's VM being gone")
    expect_first_run(site, jobs["gpu"], "RUNNING")


def test_todays_autoscaler_gets_a_vm_from_the_releases_stand_in(site, jobs):
    site.await_state(jobs["az"], "RUNNING")
    assert len(running_in(site.lab, "azure").machines()) == 1
    site.finish(jobs["az"], jobs["gpu"])
    expect_first_run(site, jobs["gpu"], "COMPLETED")


def test_nothing_is_left_to_do(site):
    plan = site.plan("--exit-code")
    assert (plan["steps"], plan["pending"], plan["refusals"]) == ([], [], [])


def test_a_refusal_has_the_same_keys_and_exit_codes(site):
    site.controller.check_output("scontrol create PartitionName=by-hand Nodes=gpu1")
    try:
        refusals = site.plan()["refusals"]
        assert "--adopt" in site.apply("--yes", expect=1).output
    finally:
        site.controller.check_output("scontrol delete PartitionName=by-hand")
    assert refusals[0].keys() >= {"cluster", "message"}


@pytest.mark.skipif(not os.environ.get("MUSTER_LONG"), reason="slow; set MUSTER_LONG=1")
def test_a_backup_of_the_release_is_restored(site):
    def history():
        return site.controller.check_output("sacct -a -X -n -P -S 2000-01-01 -E 2100-01-01 -o JobName,State")

    assert OLD_JOB not in history()
    shutil.copy(SITE, site.path)
    site.muster("restore", "--from", BACKUP, "--yes", "--overwrite")
    assert f"{OLD_JOB}|COMPLETED" in history().splitlines()
    site.await_state(site.submit("true", "-p", "gpu"), "COMPLETED")


def test_the_lab_goes_down(site):
    run("muster", "lab", "down", site.path)
    assert not site.lab.state_dir.exists()
