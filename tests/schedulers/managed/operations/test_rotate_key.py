import pytest

from tests.support.effort import moments
from tests.support.model_site import said, steps


def rotate(site, **variables):
    return site.apply(job="rotate_key", **variables)


def test_every_host_gets_the_key_that_the_controller_keeps(site):
    old = site.keys
    assert rotate(site)["exit_code"] == 0
    assert len(site.keys) == 1 and site.keys != old and list(site.secrets) == ["munge"]
    assert site.plan()["steps"] == []


def test_killed_anywhere_slurmctld_never_meets_two_keys_and_apply_finishes(site):
    def watch():
        assert len(site.keys) == 1 or not site.slurm.up

    job, halfway = site.slurm.submit("a"), 0
    for moment in moments():
        site.kill_at(moment, watch)
        if rotate(site):
            break
        halfway += len(site.keys) == 2
        assert site.apply()["exit_code"] == 0
        assert site.slurm.up and len(site.keys) == 1 and job.state == "RUNNING"
    assert halfway


def test_a_dry_run_names_the_restart_and_makes_no_key(site):
    assert ("restart", "slurmctld") in steps(rotate(site, plan_only=True))
    assert list(site.secrets) == ["munge"]


def _remove_a_busy_node(site):
    site.slurm.submit("a", named=["n4"])
    site.declare(a="n[1-3]")
    site.apply()


@pytest.mark.parametrize(
    ("arrange", "message"),
    [
        (lambda site: setattr(site.hosts["n2"], "reachable", False), "every host must be reachable"),
        (_remove_a_busy_node, "n4 would be cut off"),
        (lambda site: setattr(site.slurm, "up", False), "run apply"),
        (lambda site: site.slurm.partitions.update(extra={"Nodes": "n1"}), "scontrol changed in the queue extra"),
        (lambda site: site.hosts["n3"].units["munge"].update(active=False), "munge on n3 does not match"),
        (lambda site: site.declare({"slurm": {"AccountingStorageHost": "db"}}, a="n[1-4]"), "slurmdbd on db"),
    ],
)
def test_it_changes_nothing_where_something_would_be_cut_off(site, arrange, message):
    arrange(site)
    outcome = rotate(site)
    assert outcome["exit_code"] == 1 and message in said(outcome, "errors")
    assert {module for module, _ in site.calls} == {"observe"}


def test_a_limited_run_is_refused(site):
    assert "without --limit" in said(rotate(site, limit=["n1"]), "errors")


def test_a_host_that_is_lost_during_the_switch_is_named(site):
    site.meanwhile = lambda: setattr(site.hosts["n2"], "reachable", site.hosts["n2"].reachable and site.slurm.up)
    outcome = rotate(site)
    assert outcome["exit_code"] == 1 and "n2 may still have the old key" in said(outcome, "errors")
    assert site.slurm.up


def test_a_dead_node_gets_the_key_from_a_later_apply(site):
    site.hosts["n2"].reachable = False
    site.slurm.take_out("n2", "repair", "DOWN")
    outcome = rotate(site)
    assert outcome["exit_code"] == 0 and outcome["warnings"] and len(site.keys) == 2
    site.hosts["n2"].reachable = True
    assert site.apply()["exit_code"] == 0 and len(site.keys) == 1


def test_a_drained_node_that_cannot_be_reached_keeps_its_job(site):
    site.slurm.submit("a", named=["n2"])
    site.hosts["n2"].reachable = False
    site.slurm.take_out("n2", "repair")
    assert "n2 cannot be given the key" in said(rotate(site), "errors") and len(site.keys) == 1
