from collections import Counter

import pytest

from tests.support.effort import STRIDE
from tests.support.model_proof import BREAKS_JOBS
from tests.support.model_site import pending, said, steps


def ask_for(site, version):
    slurm = {"version": version, "repository": {"url": "file:/srv/slurm"}}
    site.declare({"login": "login", "packages": {"slurm": slurm}}, a="n[1-2]")


@pytest.fixture
def site(pair):
    pair.declare({"login": "login"}, a="n[1-2]")
    pair.apply()
    pair.events.clear()
    pair.offered = "23.11"
    ask_for(pair, "23.11")
    return pair


def test_it_is_planned_and_done_in_slurms_order_after_a_backup(site):
    held = site.slurm.submit("a", held=True)
    planned = steps(site.plan(), "back-up", "upgrade")
    assert [planned[0][0], *(target for _, target in planned[1:])] == ["back-up", "slurmctld", "slurmd", "clients"]
    outcome = site.apply()
    assert (outcome["exit_code"], outcome["proof"][0]["proved"]) == (0, True)
    assert site.events == [
        *(
            "unpack_release",
            "back_up",
            "stop spare",
            "preview_slurmctld",
            "upgrade ctl",
            "upgrade spare",
            "end_preview",
        ),
        *("stop spare", "restart", "reconfigure", "restart spare", "upgrade n1", "upgrade n2", "upgrade login"),
    ]
    assert (held.state, site.slurm.drained, site.hosts["n1"].pending_restarts) == ("PENDING", {}, {})
    assert site.apply()["steps"] == []


def test_slurmdbd_is_in_the_plan_before_slurmctld(site):
    site.write(
        {"controller": ["ctl", "spare"], "queues": [{"name": "a", "nodes": "n[1-2]"}], "accounting": {}}
        | {"packages": {"slurm": {"version": "23.11"}}}
    )
    planned = [target for _, target in steps(site.plan(), "rehearse", "upgrade")]
    assert planned[:3] == ["the database's conversion", "slurmdbd", "slurmctld"]


def test_jobs_on_a_controller_need_consent(site):
    site.declare({"login": "login"}, a="n[1-2]", b="ctl")
    site.apply()
    site.slurm.submit("b")
    site.events.clear()
    site.declare({"login": "login", "packages": {"slurm": {"version": "23.11"}}}, a="n[1-2]", b="ctl")
    assert "--force" in said(site.apply(), "refusals")
    assert site.events == []


def test_a_busy_node_waits_drained(site):
    job = site.slurm.submit("a")
    assert pending(site.apply()) == {"n1": [job.id]}
    assert [site.hosts[name].version for name in ("n1", "n2", "login")] == ["22.05", "23.11", "22.05"]
    assert (job.state, list(site.slurm.drained)) == ("RUNNING", ["n1"])
    site.slurm.finish(job)
    assert site.apply()["exit_code"] == 0
    assert (site.hosts["n1"].version, site.hosts["login"].version, site.slurm.drained) == ("23.11", "23.11", {})


def versions(site):
    return Counter(host.version for name, host in site.hosts.items() if name.startswith("n"))


@pytest.fixture
def large(site):
    site.declare({"login": "login"}, a="n[1-40]")
    site.apply()
    site.declare({"login": "login", "packages": {"slurm": {"version": "23.11"}}}, a="n[1-40]")
    return site


def test_nodes_go_in_growing_waves_and_no_user_gets_one_before_its_test(large):
    def watch():
        assert len(large.slurm.drained) <= 10

    large.meanwhile = watch
    assert large.apply()["exit_code"] == 0
    assert versions(large) == {"23.11": 40} and large.slurm.drained == {}
    waves = [event.split()[1] for event in large.events if event.startswith("upgrade n")]
    assert {waves[index] for index in (0, 1, 6, 16, 26, 36)} <= set(large.tested)


def test_on_a_full_cluster_one_node_is_drained_and_the_rest_go_on(large):
    jobs = {job.node: job.id for job in (large.slurm.submit("a") for _ in range(40))}
    assert pending(large.apply()) == {"n1": [jobs["n1"]], "n[2-40]": []}
    assert list(large.slurm.drained) == ["n1"]


@pytest.mark.parametrize("fault", ["fails its job", "is gone"])
def test_no_apply_goes_past_a_first_node_that_does_not_work(large, fault):
    def break_it():
        if large.hosts["n1"].version == "23.11" and fault == "is gone":
            large.hosts["n1"].reachable = False
        elif large.hosts["n1"].version == "23.11":
            large.hosts["n1"].write("/etc/broken", BREAKS_JOBS.encode())

    large.meanwhile = break_it
    assert [large.apply()["exit_code"] for _ in range(2)] == [1, 1]
    assert versions(large) == {"23.11": 1, "22.05": 39} and list(large.slurm.drained) == ["n1"]


@pytest.mark.parametrize("moment", range(0, 120, 7 * STRIDE))
def test_after_a_kill_the_next_run_ends_it(site, moment):
    site.kill_at(moment)
    site.apply()
    site.meanwhile = lambda: None
    assert site.apply()["exit_code"] == 0
    assert {host.version for host in site.hosts.values()} == {"23.11"}
    assert (site.previewed, site.slurm.drained, site.backup.is_active("slurmctld")) == ({}, {}, True)


def test_the_file_cannot_go_back_once_the_new_slurmctld_has_run(site):
    site.previewed = {"slurmctld": "23.11"}
    for version in ({}, {"version": "23.02"}):
        site.declare({"login": "login", "packages": {"slurm": version}}, a="n[1-2]")
        assert "runs Slurm 23.11 already" in said(site.apply(), "errors")


def test_a_maintenance_release_is_a_least_version(site):
    for host in site.hosts.values():
        host.version = "22.05.8-4+deb12u3"
    for met in ("22.05", "22.05.8", "22.05.2", "22.05.8-4+deb12u3"):
        ask_for(site, met)
        assert steps(site.plan(), "upgrade") == []
    for site.offered in ("22.05.8-4+deb12u4", "22.05.11"):
        ask_for(site, site.offered)
        assert site.apply()["exit_code"] == 0
        assert {host.version for host in site.hosts.values()} == {site.offered}


def test_a_jump_too_far_is_refused_with_the_release_to_go_by(site):
    ask_for(site, "24.11")
    assert "from 22.05 to 24.11 in one step; go to 23.11 first" in said(site.apply(), "errors")
    assert site.events == []


def test_a_downgrade_is_refused(site):
    site.apply()
    ask_for(site, "23.02")
    assert "cannot be downgraded" in said(site.apply(), "errors")


def test_nothing_stops_if_the_packages_are_not_to_be_had_or_a_host_is_away(site):
    site.offered = None
    assert "is not offered" in said(site.apply(), "errors")
    site.offered, site.hosts["n2"].reachable = "23.11", False
    assert "has to see every host" in said(site.apply(), "errors")
    assert site.slurm.up and site.events == []
