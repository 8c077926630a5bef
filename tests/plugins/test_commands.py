"""The controller's `run` operation, against an scontrol that is a script."""

import pytest

from muster.plan.jobs import move_work
from muster.plan.observed import Job
from plugins.module_utils.operations import Operations
from plugins.module_utils.process import HostError
from plugins.module_utils.slurm import Slurm


@pytest.fixture
def move_job(tmp_path, monkeypatch):
    """Moves a job, while scontrol first gives that many refusals. Returns how often it was called."""
    monkeypatch.setattr("plugins.module_utils.operations._RETRY_SECONDS", 0)
    calls, scontrol = tmp_path / "calls", tmp_path / "bin/scontrol"
    scontrol.parent.mkdir()
    slurm = Slurm({"prefix": str(tmp_path), "config_dir": str(tmp_path), "controller_log": "", "node_log": ""})
    job = Job.from_row(["7", "PENDING", "old", "", "", "ada", "JobHeldUser"])
    (work,) = move_work([(job, ("new",))])
    (operation,) = work.stages[0].operations

    def move(refusals, error_text):
        refuse = f"echo '{error_text} for job 7' >&2; exit 1"
        scontrol.write_text(f"#!/bin/sh\necho >>{calls}\n[ $(wc -l <{calls}) -gt {refusals} ] || {{ {refuse}; }}\n")
        scontrol.chmod(0o755)
        Operations(slurm, {}, set()).run(**{key: value for key, value in operation.items() if key != "op"})
        return len(calls.read_text())

    return move


def test_a_move_outlasts_the_stray_errors_of_a_controller_without_accounting(move_job):
    assert move_job(3, "Resource temporarily unavailable") == 4


def test_a_job_that_has_started_is_left_at_once(move_job):
    assert move_job(3, "Job is no longer pending execution") == 1


def test_a_lasting_refusal_fails_in_slurms_words(move_job):
    with pytest.raises(HostError, match="could not move job 7 to new: Requested time limit is invalid"):
        move_job(1000, "Requested time limit is invalid")
