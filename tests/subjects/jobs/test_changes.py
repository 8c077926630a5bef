"""Changes that must spare the jobs which rely on the old settings."""

import pytest

from muster.subjects.jobs.hooks import FOLDER
from tests.support.model_site import CONF, ModelSite, pending, said


@pytest.fixture
def site(tmp_path):
    return ModelSite(tmp_path)


def test_a_removed_queue_keeps_its_variables_and_scripts_until_its_jobs_have_ended(site, tmp_path):
    (tmp_path / "tidy").write_text("#!/bin/sh\n")
    stays = {"name": "a", "nodes": "n"}
    site.write({"queues": [stays, {"name": "b", "nodes": "n", "environment": {"X": "1"}, "epilog": "tidy"}]})
    assert site.apply()["exit_code"] == 0
    job = site.slurm.submit("b")
    site.write({"queues": [stays]})
    assert "b" in pending(site.apply())
    assert site.hosts["n"].roles["jobs"]["files"].keys() >= {f"{FOLDER}/task-prolog", f"{FOLDER}/epilog.d/queue-b"}
    assert "Epilog=" in site.files[CONF]
    site.slurm.finish(job)
    assert site.apply()["exit_code"] == 0
    assert not site.hosts["n"].roles["jobs"]
    assert "Epilog=" not in site.files[CONF]
    assert not site.plan()["steps"]


def test_a_tmp_root_does_not_move_under_a_job(site):
    def apply(root):
        site.declare({"nodes": [{"names": "n", "tmp_root": root}]}, q="n")
        return site.apply()

    assert apply("/scratch")["exit_code"] == 0
    job = site.slurm.submit("q")
    assert f"tmp_root cannot change under the jobs on n ({job.id})" in said(apply("/fast"), "refusals")
    assert "/scratch" in site.hosts["n"].texts["/etc/slurm/job_container.conf"]
    site.slurm.finish(job)
    assert apply("/fast")["exit_code"] == 0
    assert "/fast" in site.hosts["n"].texts["/etc/slurm/job_container.conf"]
