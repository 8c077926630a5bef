"""Both clouds boot one image. Each test starts from where the last one ended."""

import json
import subprocess

import pytest

from muster.lab.standin.launch import running_in
from tests.support.images import traces
from tests.support.site import UNTIL_RELEASED, eventually, own_environment

QUEUES = ("az", "cc")


@pytest.fixture(scope="module")
def azure(site):
    return running_in(site.lab, "azure")


@pytest.fixture(scope="module")
def old_jobs():
    return {}


def versions(azure):
    return [item["name"] for item in azure.command("resources") if "/versions/" in item["id"]]


def build_resources(azure):
    return [item["id"] for item in azure.command("resources") if item.get("tags", {}).get("muster-kind")]


def edition(site, text):
    site.path.with_name("mark.sh").write_text(f"#!/bin/sh\necho {text} >/etc/edition\n")


def test_the_first_apply_publishes_a_clean_image_with_a_manifest(site, azure):
    (version,) = versions(azure)
    assert build_resources(azure) == []
    folder = site.lab.state_dir / "images/sky-node" / version
    assert {"slurmd", "munge"} <= json.loads((folder / "manifest.json").read_text())["packages"].keys()
    assert traces(folder / "rootfs", (site.lab.state_dir / "azure-secret").read_text()) == []
    assert "Nothing to do." in site.muster("images").output
    assert versions(azure) == [version]


def test_one_apply_deletes_an_array_then_builds_and_rolls_out_under_running_jobs(site, azure, old_jobs):
    cyclecloud, (first,) = running_in(site.lab, "cyclecloud"), versions(azure)
    script = f"{UNTIL_RELEASED}; grep -qx first /etc/edition"
    old_jobs |= {queue: site.submit(script, "-p", queue, "--no-requeue") for queue in QUEUES}
    edition(site, "second")
    with site.editing() as config:
        config["queues"].pop()
    for job in old_jobs.values():
        site.await_state(job, "RUNNING", timeout=900)
    cyclecloud.requests(), azure.requests()

    output = site.apply().output

    assert f"since {first}, its scripts changed" in output
    assert output.index("> sky: delete-array old") < output.index("> sky: build-image node")
    to_cyclecloud, to_azure = cyclecloud.requests(), azure.requests()
    deleted = [one.time for one in to_cyclecloud if one.path.endswith("/nodes/remove")]
    building = [one.time for one in to_azure if one.method == "PUT" and "-build-" in one.path]
    assert deleted[0] < building[0]
    new_jobs = [site.submit("grep -qx second /etc/edition", "-p", queue) for queue in QUEUES]
    rollouts = site.status()["rollouts"]
    assert {one["target"]: one["jobs"] for one in rollouts} == {queue: [job] for queue, job in old_jobs.items()}
    for job in new_jobs:
        site.await_state(job, "COMPLETED", timeout=900)
    assert [site.job(job) for job in old_jobs.values()] == ["RUNNING", "RUNNING"]
    assert len(versions(azure)) == 2, "with keep: 1, the first stays only because it is in use"
    assert not [one for one in to_cyclecloud if "terminatecluster" in one.path]
    assert not [one for one in to_azure if one.method == "DELETE" and "ScaleSets" in one.path]
    assert site.controller.check_output("sinfo -h -p az,cc -o %s", "%a") == "up"
    # Slurm 22.05 restarts to drop the old queue's node, which was before the build.
    started = site.controller.check_output("systemctl show --value -p ExecMainStartTimestampMonotonic slurmctld")
    assert int(started) / 1e6 < building[0]


def test_the_old_jobs_complete_on_the_old_image_which_is_then_pruned(site, azure, old_jobs):
    first, second = versions(azure)
    site.finish(*old_jobs.values())
    eventually(lambda: first not in site.controller.check_output("muster-autoscale status"), "the old VMs' end", 900)
    assert f"node@{first}" in site.muster("images").output
    assert versions(azure) == [second]


def test_a_killed_build_is_cleared_away_and_a_failed_test_publishes_nothing(site, azure):
    before = versions(azure)
    edition(site, "broken")
    with subprocess.Popen(["muster", "images", site.path, "--lab"], env=own_environment()) as killed:
        eventually(lambda: build_resources(azure), "a build VM", 900)
        killed.kill()

    output = site.muster("images", expect=1).output

    assert "remove-build" in output
    assert "failed while testing" in output and "this is the broken edition" in output
    assert versions(azure) == before and build_resources(azure) == []
    assert not [machine for machine in azure.machines() if "node" in machine.name]
