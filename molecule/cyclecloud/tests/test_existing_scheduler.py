"""One story, in order: cyclecloud-slurm keeps driving the arrays, on a server that cannot delete one."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from muster.run.lock import new_holder
from muster.schedulers.existing.scripts import LOCK, STATE
from tests.support import cyclecloud as samples
from tests.support.cyclecloud import STALE
from tests.support.site import UNTIL_RELEASED, eventually

ONLY = "--cluster", "hop"
FOOTPRINT = "dpkg-query -W; find /etc /opt /usr/local -type f ! -name azure.conf ! -name gres.conf | sort | xargs cksum"


def declare(site, queues):
    with site.editing() as config:
        config["additional_clusters"][0]["queues"] = samples.config(queues)["queues"]


@pytest.fixture(scope="module")
def scheduler(site, cloud):
    host = site.host("scheduler")
    cloud.command("load", cluster="slurm1", status=samples.status())
    cloud.command("configure", undeletable=True)
    host.check_output("azslurm scale")
    eventually(lambda: state(host, STALE) == "up", "the generated partition")
    declare(site, samples.DECLARED)
    yield host
    cloud.command("configure", undeletable=False)


@pytest.fixture(scope="module")
def job(scheduler):
    return scheduler.check_output("sbatch --parsable -p %s --no-requeue -o /dev/null --wrap %s", STALE, UNTIL_RELEASED)


@pytest.fixture(scope="module")
def footprint(scheduler):
    return scheduler.check_output(FOOTPRINT)


def state(host, queue):
    return host.run("sinfo -h -p %s -o %%a", queue).stdout.strip()


def job_state(host, job):
    return host.run("squeue -h -t all -j %s -o %%T", job).stdout.strip()


def test_another_apply_holds_the_scheduler(site, scheduler, job, footprint):
    holder = json.dumps(new_holder("other", os.getpid()))
    scheduler.check_output("mkdir -p %s && echo %s >%s", os.path.dirname(LOCK), holder, LOCK)
    assert "another apply holds" in site.apply(*ONLY, "--adopt", expect=1).output
    assert state(scheduler, STALE) == "up" and not scheduler.file(STATE).exists
    # The next test finds the lock of a run that has died.
    scheduler.check_output("echo %s >%s", json.dumps(json.loads(holder) | {"birth": "earlier"}), LOCK)


def test_a_draining_queue_stays_closed_across_two_applies_that_regenerate(site, scheduler, job):
    eventually(lambda: job_state(scheduler, job) == "RUNNING", "the job running")
    scheduler.check_output("scontrol update PartitionName=mpi_16 State=DOWN")
    added = {}
    for name, flags in (("first", ["--adopt"]), ("second", [])):
        added[name] = "Standard_D4s_v5"
        declare(site, samples.DECLARED | added)
        assert f"job {job}" in site.apply(*ONLY, *flags).output
        assert [state(scheduler, queue) for queue in (name, STALE, "mpi_16")] == ["up", "drain", "down"]
        assert scheduler.run("sbatch -p %s -o /dev/null --wrap true", STALE).failed
        assert job_state(scheduler, job) == "RUNNING"
    assert not scheduler.file(LOCK).exists
    assert site.status(*ONLY)["removals"] == [{"kind": "queue", "target": STALE, "jobs": [job]}]


def test_the_job_completes_and_then_the_array_is_retired(site, scheduler, job, cloud, arrays):
    scheduler.check_output("azslurm scale")
    eventually(lambda: state(scheduler, STALE) == "up", "the generator reopening the queue")
    with ThreadPoolExecutor() as background:
        applying = background.submit(site.apply, *ONLY, "--wait", "10m")
        try:
            eventually(lambda: applying.done() or state(scheduler, STALE) == "drain", "the queue closed again")
        finally:
            site.release(job)
    assert f"node array {STALE} retired" in applying.result().output
    assert job_state(scheduler, job) == "COMPLETED"
    assert arrays("slurm1")[STALE]["MaxCount"] == 0 and not cloud.machines()
    assert STALE not in scheduler.check_output("sinfo -h -N; cat /etc/slurm/*.conf")
    plan = site.plan(*ONLY)
    assert (plan["steps"], plan["pending"]) == ([], [])


def test_nothing_was_installed_on_the_scheduler(scheduler, footprint):
    assert scheduler.check_output(FOOTPRINT) == footprint
