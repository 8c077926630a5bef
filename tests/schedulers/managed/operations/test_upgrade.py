import pytest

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
    assert site.apply()["exit_code"] == 0
    assert site.events == [
        *("back_up", "stop spare", "stop", "upgrade ctl", "upgrade spare"),
        *("stop spare", "restart", "reconfigure", "restart spare", "upgrade n1", "upgrade n2", "upgrade login"),
    ]
    assert (held.state, site.slurm.drained, site.hosts["n1"].pending_restarts) == ("PENDING", {}, {})
    assert site.apply()["steps"] == []


def test_slurmdbd_is_in_the_plan_before_slurmctld(site):
    site.write(
        {"controller": ["ctl", "spare"], "queues": [{"name": "a", "nodes": "n[1-2]"}], "accounting": {}}
        | {"packages": {"slurm": {"version": "23.11"}}}
    )
    assert steps(site.plan(), "upgrade")[:2] == [("upgrade", "slurmdbd"), ("upgrade", "slurmctld")]


def test_running_jobs_need_consent_and_their_node_waits_drained(site):
    job = site.slurm.submit("a")
    assert "--force" in said(site.apply(), "refusals")
    assert site.events == []
    assert pending(site.apply(force="a")) == {"n1": [job.id]}
    assert [site.hosts[name].version for name in ("n1", "n2", "login")] == ["22.05", "23.11", "22.05"]
    assert (job.state, list(site.slurm.drained)) == ("RUNNING", ["n1"])
    site.slurm.finish(job)
    assert site.apply()["exit_code"] == 0
    assert (site.hosts["n1"].version, site.hosts["login"].version, site.slurm.drained) == ("23.11", "23.11", {})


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
