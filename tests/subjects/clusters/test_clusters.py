import pytest

from tests.support.model_site import ModelSite, said
from tests.support.model_slurm import POISON


class TwoClusters(ModelSite):
    """The hosts s0 and s1 are the cluster south."""

    def __init__(self, folder):
        super().__init__(folder)
        self.south = ModelSite(folder)
        self.south.hosts, self.south.controller = self.hosts, self.hosts["s0"]

    def observe(self, host, request):
        return self.south.observe(host, request) if host == "s0" else super().observe(host, request)

    def control(self, host, request):
        return self.south.control(host, request) if host == "s0" else super().control(host, request)

    def declare_both(self, *names, north=None, south=None):
        queues = [{"name": name, "nodes": "s1"} for name in names]
        other = {"name": "south", "controller": "s0", "queues": queues} | (south or {})
        self.declare({"additional_clusters": [other]} | (north or {}), **dict.fromkeys(names, "n1"))


@pytest.fixture
def site(tmp_path):
    site = TwoClusters(tmp_path)
    site.declare_both("a")
    assert site.apply()["exit_code"] == 0
    return site


@pytest.mark.parametrize("failing", ["north", "south"])
@pytest.mark.parametrize("fault", ["setting", "unreachable"])
def test_a_failure_in_one_cluster_does_not_stop_the_other(site, failing, fault):
    broken, sound = (site, site.south) if failing == "north" else (site.south, site)
    site.declare_both(
        "a", "b", **({failing: {"slurm": {POISON: "acct_gather_energy/x"}}} if fault == "setting" else {})
    )
    broken.controller.reachable = fault != "unreachable"
    outcome = site.apply()
    assert outcome["exit_code"] == 1
    assert {error["cluster"] for error in outcome["errors"]} == {"alpha" if failing == "north" else "south"}
    assert (list(sound.slurm.partitions), list(broken.slurm.partitions), broken.slurm.up) == (["a", "b"], ["a"], True)
    assert site.lock is site.south.lock is None


def test_a_dropped_cluster_is_left_alone_and_reported_until_it_is_forgotten(site):
    job = site.south.slurm.submit("a")
    site.declare(a="n1")
    for run in (site.plan, site.apply, site.apply):
        assert "south has left the file. Nothing of it was removed: it goes on under s0" in said(run(), "notes")
    assert "none to forget" in said(site.apply(forget_cluster="souht"), "errors")
    assert site.apply(forget_cluster="south")["exit_code"] == 0
    assert (site.apply()["notes"], site.south.slurm.up, job.state) == ([], True, "RUNNING")


def test_a_run_for_one_cluster_drops_no_other(site):
    assert site.apply(cluster="alpha")["notes"] == site.apply(cluster="south")["notes"] == []
