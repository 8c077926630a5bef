"""Whose drain it is, and what a dead node means for an apply."""

import json

import pytest

from muster.run.exchanges import HostFailure
from tests.support.model_site import said, steps

LOW = "Low RealMemory (reported:900 < 100.00% of configured:1000)"
MISSED = "muster: missed an apply"


def declare(site, **more):
    site.declare(more, a="n[1-2]", b="n3")


def power_off(site, name):
    site.hosts[name].reachable = False
    site.hosts[name].units["slurmd"]["active"] = False


def power_on(site, name):
    site.hosts[name].reachable = True
    site.hosts[name].units["slurmd"]["active"] = True


def succeeds(outcome):
    assert outcome["exit_code"] == 0, outcome["errors"]
    return "\n".join(outcome["warnings"])


@pytest.mark.parametrize("by", ["root", "slurm", "ada"])
@pytest.mark.parametrize(
    "reason", ["Low RealMemory: DIMM", LOW, "gres/gpu 3 has ECC errors", "muster: config change", "Not responding"]
)
def test_an_admins_drain_stands_whatever_it_says(site, reason, by):
    site.slurm.take_out("n3", reason, by=by)
    outcome = site.apply()
    assert outcome["steps"] == [] and f"n3 is drained ({reason})" in succeeds(outcome)
    declare(site, nodes=[{"names": "n3", "cores_per_socket": 2}])
    succeeds(site.apply())
    assert (site.slurm.drained, site.slurm.set_by) == ({"n3": reason}, {"n3": by})


def test_a_drain_that_was_lifted_is_forgotten(site):
    declare(site, nodes=[{"names": "n3", "cores_per_socket": 2}])
    succeeds(site.apply())
    site.slurm.take_out("n3", "muster: config change")
    assert site.apply()["steps"] == []


def test_a_drain_from_before_the_record_is_lifted(site):
    state = json.loads(site.state)
    del state["memory"]["drains"]
    site.state = json.dumps(state)
    site.slurm.take_out("n3", "muster: config change")
    assert steps(site.apply()) == [("resume-node", "n3")] and site.slurm.drained == {}


def refuse(site, name):
    site.slurm.take_out(name, LOW, by="slurm")
    site.slurm.invalid.add(name)


def test_slurms_drain_is_lifted_once_the_node_is_mended(site):
    refuse(site, "n3")
    assert "has less than its definition says" in succeeds(site.apply())
    site.slurm.invalid.clear()
    assert steps(site.apply()) == [("resume-node", "n3")] and site.slurm.drained == {}


def test_an_admins_drain_that_slurm_overwrote_stands(site):
    site.slurm.take_out("n3", "bad DIMM")
    declare(site, slurm={"KillWait": 31})
    succeeds(site.apply())
    refuse(site, "n3")
    succeeds(site.apply())
    site.slurm.invalid.clear()
    assert site.apply()["steps"] == [] and list(site.slurm.drained) == ["n3"]


def test_a_cluster_in_which_no_node_works_fails(site):
    for name in ("n1", "n2", "n3"):
        refuse(site, name)
    assert "has less than its definition says" in said(site.apply(), "errors")


@pytest.mark.parametrize("state", ["DOWN", "DRAIN"])
def test_a_dead_node_that_the_admin_took_out_is_a_warning_and_stays_the_admins(site, state):
    power_off(site, "n2")
    site.slurm.take_out("n2", "repair", state)
    outcome = site.apply()
    assert outcome["steps"] == [] and "(repair), and is left out: cannot be reached" in succeeds(outcome)
    declare(site, slurm={"KillWait": 31})
    assert succeeds(plan := site.plan()) and plan["steps"]
    succeeds(site.apply())
    power_on(site, "n2")
    succeeds(site.apply())
    assert site.slurm.drained == {"n2": "repair"} and "KillWait=31" in site.hosts["n2"].texts["/etc/slurm/slurm.conf"]


def test_a_dead_node_is_drained_only_when_it_misses_something(site):
    power_off(site, "n2")
    site.slurm.notice_silence("n2")
    assert succeeds(outcome := site.apply()) and outcome["steps"] == []


@pytest.mark.parametrize("change", [{"slurm": {"KillWait": 31}}, {"users": [{"name": "ada", "uid": 2001}]}])
def test_a_node_that_missed_an_apply_takes_no_job_until_it_has_caught_up(site, change):
    power_off(site, "n2")
    site.slurm.notice_silence("n2")
    declare(site, **change)
    succeeds(site.apply())
    assert site.slurm.drained == {"n2": MISSED} and site.apply()["steps"] == []
    power_on(site, "n2")
    job = site.slurm.submit("a", named=["n2"])
    site.apply(limit=["n1"])
    assert job.state == "PENDING" and ("resume-node", "n2") in steps(site.plan())
    outcome = site.apply()
    assert succeeds(outcome) == "" and steps(outcome)[-1] == ("resume-node", "n2")
    assert site.slurm.states("n2") == ["IDLE"] and site.apply()["steps"] == []


def test_tags_that_leave_a_node_behind_leave_it_drained(site):
    site.hosts["n2"].reachable = False
    declare(site, monitoring=True)
    site.apply()
    site.hosts["n2"].reachable = True
    succeeds(site.apply(tags=["slurm"]))
    assert site.slurm.drained == {"n2": MISSED}


def test_a_node_that_the_admin_resumed_while_it_was_dead_still_has_to_catch_up(site):
    power_off(site, "n2")
    site.slurm.take_out("n2", "repair", "DOWN")
    declare(site, slurm={"KillWait": 31})
    succeeds(site.apply())
    site.slurm.command("scontrol", "update", "NodeName=n2", "State=RESUME")
    site.slurm.notice_silence("n2")
    succeeds(site.apply())
    assert site.slurm.drained == {"n2": MISSED}


def test_the_health_checks_drain_is_taken_over_and_given_back(site):
    site.hosts["n2"].reachable = False
    site.slurm.take_out("n2", "health check: disk")
    declare(site, slurm={"KillWait": 31})
    succeeds(site.apply())
    assert site.slurm.drained == {"n2": f"{MISSED}; was: health check: disk"}
    site.hosts["n2"].reachable = True
    succeeds(site.apply())
    assert site.slurm.drained == {"n2": "health check: disk"} and site.apply()["steps"] == []


def test_a_node_that_should_be_working_fails_every_run_until_slurm_has_it_down(site):
    power_off(site, "n2")
    declare(site, slurm={"KillWait": 31})
    for _ in range(2):
        assert "n2: cannot be reached" in said(site.apply(), "errors")
    site.slurm.notice_silence("n2")
    succeeds(site.apply())
    power_on(site, "n2")
    succeeds(site.apply())
    assert site.slurm.drained == {}


def test_a_run_that_reaches_hardly_any_node_drains_none_that_slurm_finds_healthy(site):
    site.hosts["n1"].reachable = site.hosts["n2"].reachable = False
    declare(site, slurm={"KillWait": 31})
    assert site.apply()["exit_code"] == 1 and site.slurm.drained == {}


@pytest.mark.parametrize("first", [{}, {"nodes": [{"names": "n3", "out_of_service": "RMA"}]}])
def test_a_drain_that_an_admin_makes_after_the_plan_stands(site, first):
    declare(site, **first)
    succeeds(site.apply())
    declare(site, nodes=[] if first else [{"names": "n3", "cores_per_socket": 2}])
    site.meanwhile = lambda: site.slurm.take_out("n3", "smoke")
    succeeds(site.apply())
    assert site.slurm.drained == {"n3": "smoke"}


def test_a_drained_node_that_has_lost_memory_is_a_warning(site):
    site.hosts["n3"].hardware["memory"] = 32000
    assert "n3 has 32000 MB" in said(site.apply(), "errors")
    site.slurm.take_out("n3", "DIMM")
    assert "n3 has 32000 MB" in succeeds(site.apply())


def test_a_login_host_is_never_excused(site):
    declare(site, login="n2")
    succeeds(site.apply())
    power_off(site, "n2")
    site.slurm.take_out("n2", "repair", "DOWN")
    assert "n2: cannot be reached" in said(site.apply(), "errors")


def test_a_marked_node_is_drained_not_contacted_and_resumed_when_the_mark_goes(site):
    group, files = {"names": "n[1-3]"}, dict(site.files)
    declare(site, nodes=[group, {"names": "n2", "out_of_service": "RMA 1234"}])
    outcome = site.apply()
    assert "n2 is marked out of service (RMA 1234)" in succeeds(outcome) and steps(outcome) == [("drain-node", "n2")]
    assert site.slurm.drained == {"n2": "RMA 1234"} and site.files == files
    declare(site, nodes=[group, {"names": "n2", "out_of_service": "RMA 5"}], slurm={"KillWait": 31})
    succeeds(site.apply())
    assert site.slurm.drained == {"n2": "RMA 5"} and all(host != "n2" for _, host in site.calls)
    declare(site, slurm={"KillWait": 31})
    succeeds(site.apply())
    assert site.slurm.drained == {} and "KillWait=31" in site.hosts["n2"].texts["/etc/slurm/slurm.conf"]


def test_a_mark_leaves_an_admins_drain_as_it_is(site):
    site.slurm.take_out("n2", "fan")
    for nodes in ([{"names": "n2", "out_of_service": "RMA"}], []):
        declare(site, nodes=nodes)
        succeeds(site.apply())
    assert site.slurm.drained == {"n2": "fan"}


@pytest.mark.parametrize("moment", range(10))
def test_a_killed_run_leaves_no_drain_that_nobody_lifts(site, moment):
    declare(site, nodes=[{"names": "n2", "out_of_service": "RMA"}])
    succeeds(site.apply())
    declare(site, nodes=[{"names": "n[1-2]", "out_of_service": "fans"}, {"names": "n3", "cores_per_socket": 2}])
    site.kill_at(moment)
    site.apply()
    site.meanwhile = lambda: None
    declare(site)
    succeeds(site.apply())
    assert site.slurm.drained == {}


@pytest.mark.parametrize("members", ["n[1-2],n4", "n4"])
def test_a_queue_keeps_its_defaults_when_it_gains_a_node_that_is_not_up(site, members):
    before = dict(site.slurm.config.partitions["a"].options)
    site.hosts["n4"].reachable = False
    site.declare(a=members, b="n3")
    assert "n4: cannot be reached" in said(site.apply(), "errors")
    assert "DefMemPerCPU" in before and site.slurm.config.partitions["a"].options == before


def test_a_queue_whose_nodes_were_never_seen_does_not_become_the_default(site):
    queues = [{"name": name, "nodes": nodes} for name, nodes in (("c", "n4"), ("a", "n[1-2]"), ("b", "n3"))]
    site.write({"nodes": [{"names": "n4", "out_of_service": "not delivered"}], "queues": queues})
    succeeds(site.apply())
    assert site.slurm.partitions["a"]["Default"] == "YES"


def test_a_reason_in_the_file_is_written_only_for_a_node_that_it_takes_out(bare):
    nodes = [{"names": "n1", "slurm": {"Reason": "old"}}, {"names": "n2", "slurm": {"Reason": "fan", "State": "DOWN"}}]
    bare.declare({"nodes": nodes}, a="n[1-2]")
    bare.apply()
    assert [bare.slurm.config.nodes[name].get("Reason") for name in ("n1", "n2")] == ["", "fan"]


def test_a_node_whose_slurmd_does_not_start_takes_no_job(site):
    converge = site.converge

    def failing(host, request):
        if host == "n3" and request.get("slurmd") == "restart":
            raise HostFailure("slurmd stopped: fatal: can't stat gres.conf file")
        return converge(host, request)

    site.hosts["n3"].units["slurmd"]["active"] = False
    site.converge = failing
    assert (site.apply()["exit_code"], site.slurm.drained) == (1, {"n3": MISSED})
    site.converge = converge
    succeeds(site.apply())
    assert site.slurm.drained == {}
