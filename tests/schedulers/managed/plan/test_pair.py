import pytest

from tests.support.effort import moments
from tests.support.model_pair import ModelPair
from tests.support.model_site import CONF, said, steps
from tests.support.model_slurm import POISON


def test_the_backup_runs_and_a_second_apply_only_looks(pair):
    assert pair.backup.is_active("slurmctld") and not pair.backup_could_hurt
    assert steps(pair.apply()) == []
    assert {module for module, _ in pair.calls} == {"observe"}


def test_the_backup_is_stopped_for_a_switch_and_follows_it(pair):
    pair.declare(a="n[1-2]", b="n1")
    assert pair.apply()["exit_code"] == 0
    assert pair.events == ["stop spare", "reconfigure", "restart spare"]
    assert "PartitionName=b" in pair.backup.texts[CONF]


@pytest.mark.parametrize(
    ("queues", "actions"),
    [
        ({"a": "n[1-2]", "b": "n1"}, ["start"]),
        ({"a": "n[1-2]", "b": "n1", "c": "n1"}, ["start"]),
        ({"a": "n[1-2]"}, ["start", "restart"]),
        ({"a": "n[1-2]", "c": "n1"}, ["start", "restart"]),
    ],
    ids=["no change", "addition", "deletion", "both"],
)
def test_a_stopped_backup_is_started_once(pair, queues, actions):
    pair.declare(a="n[1-2]", b="n1")
    pair.apply()
    pair.backup.units["slurmctld"]["active"] = False
    pair.declare(**queues)
    for outcome in (pair.plan(), pair.apply()):
        own = [step for step in outcome["steps"] if (step["target"], step["hosts"]) == ("slurmctld", "spare")]
        assert [step["action"] for step in own] == actions
    assert pair.backup.is_active("slurmctld") and not pair.backup_could_hurt


def test_wherever_a_run_is_killed_the_backup_never_runs_on_other_files(pair):
    for moment in moments():
        pair.declare(a="n[1-2]", **{f"q{moment}": "n1"})
        pair.kill_at(moment)
        finished = pair.apply()
        assert not pair.backup_could_hurt
        pair.meanwhile = lambda: None
        assert pair.apply()["exit_code"] == 0
        assert pair.backup.is_active("slurmctld") and not pair.backup_could_hurt
        if finished:
            break


def test_the_backup_runs_again_after_a_rollback(pair):
    pair.declare({"slurm": {POISON: "acct_gather_energy/absent"}}, a="n[1-2]")
    assert pair.apply()["exit_code"] == 1
    assert pair.slurm.up and pair.backup.is_active("slurmctld") and not pair.backup_could_hurt


def test_a_pair_that_does_not_share_its_state_is_not_started(tmp_path):
    site = ModelPair(tmp_path)
    site.shared = False
    site.declare(a="n1")
    assert "/var/lib/slurm/slurmctld, which is therefore not shared" in said(site.apply(), "errors")
    assert not site.slurm.up and not site.backup.is_active("slurmctld")


def test_the_primary_takes_control_back_before_anything_changes(pair):
    job = pair.slurm.submit("a")
    pair.kill_primary()
    pair.declare(b="n[1-2]")
    outcome = pair.apply()
    assert pair.events[:2] == ["restart", "stop spare"]
    assert (outcome["exit_code"], job.state, outcome["pending"][0]["jobs"]) == (0, "RUNNING", [job.id])


def test_it_does_not_if_the_backup_runs_other_files(pair):
    pair.kill_primary()
    pair.backup.write(CONF, b"edited")
    assert "controller: [spare, ctl]" in said(pair.apply(), "errors")
    assert pair.events == []


def test_with_the_primary_gone_nothing_is_done_and_the_backup_is_named(pair):
    pair.controller.reachable = False
    assert "its backup spare is running" in said(pair.apply(), "errors")
    assert {module for module, _ in pair.calls} == {"observe"}


def test_files_do_not_change_while_the_backup_is_away(pair):
    pair.backup.reachable = False
    assert not pair.apply()["refusals"]
    pair.declare(a="n[1-2]", b="n1")
    assert "Bring it back, or take it out" in said(pair.apply(), "refusals")
    pair.declare({"controller": "ctl"}, a="n[1-2]", b="n1")
    outcome = pair.apply()
    assert (outcome["exit_code"], steps(outcome, "drop-controller")) == (0, [("drop-controller", "spare")])
