"""Each example comes up in a lab as it is written, and runs a job in each queue."""

import shutil

import pytest

from muster.cli.init import Kind
from muster.paths import collection_root
from tests.support.site import LabSite, run

EXAMPLES = collection_root() / "inventories/examples"


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.iterdir()))
def test_it_runs_a_job_in_each_queue(name, tmp_path):
    path = tmp_path / "config.yml"
    if name in list(Kind):
        run("muster", "init", name, "--out", path)
    else:
        shutil.copy(EXAMPLES / name / "config.yml", path)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "admin")
    site = LabSite(path)
    try:
        site.lab_up()
        site.apply()
        queues = site.queues()
        assert list(queues) == [queue["name"] for queue in site.config()["queues"]]
        for queue in site.config()["queues"]:
            options = ["-p", queue["name"], "-t", "5"]
            if account := queue.get("accounts"):
                site.controller.check_output(f"sacctmgr --immediate add user root account={account}")
                options += ["-A", account]
            site.await_state(site.submit("srun true", *options, user="root"), "COMPLETED")
    finally:
        site.lab.down()
