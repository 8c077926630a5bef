import pytest

from muster.clouds.cyclecloud.attributes import from_record
from muster.clouds.protocol import CloudError
from tests.support.cyclecloud import STALE, array, queue, status

HOME = "Configuration.cyclecloud.mounts.home"


@pytest.fixture(params=[False, True], ids=["replaces", "merges"])
def settled(found, request):
    """Against both things that a server may do with an attribute that an import does not name."""
    found.control.command("configure", merges=request.param)
    found.apply(adopt=True)
    return found


def small(site):
    return from_record(site.arrays()["small"])


def test_an_import_keeps_all_that_the_file_lacks(settled):
    before = small(settled)
    settled.config["queues"][0] |= {"max_nodes": 9, "spot": True}
    (step,) = settled.plan().steps
    assert (step.action, step.target, step.removes) == ("change-array", "small", False)
    assert "MaxCount 4 -> 9" in step.reason and "keeps 1" in step.reason
    settled.apply()
    assert dict(small(settled)) == {**before, "MaxCount": 9, "Interruptible": True}
    assert small(settled).specs() == ["ClusterInitSpecs.slurm:execute", "ClusterInitSpecs.site:tools"]


def test_values_that_a_template_cannot_spell_survive_and_secrets_are_not_shown(site):
    awkward = {
        "additional": {"config": 'A=1 # "x"\nB=$HOME'},
        "accounting": {"password": "p#ss"},
        "one": ["x"],
        "n": "08",
    }
    site.load(status(array("odd", "Standard_D4s_v5", slurm=awkward, Tags={"cost centre": "4.10"})))
    site.config["queues"].append(queue("odd", max_nodes=2))
    before = from_record(site.arrays()["odd"])
    assert "p#ss" not in repr(site.plan(adopt=True))
    site.apply(adopt=True)
    assert dict(from_record(site.arrays()["odd"])) == {**before, "MaxCount": 2, "Interruptible": False} | {
        "Configuration.slurm.default_partition": False
    }
    site.config["queues"][-1]["cyclecloud"] = {"drop": ["Configuration.slurm.accounting"]}
    (step,) = site.plan().steps
    assert "password" in step.before and "p#ss" not in step.before + step.reason


def test_a_mount_is_dropped_only_when_told_and_the_plan_shows_it(settled):
    settled.config["queues"][0]["cyclecloud"] = {"drop": [HOME]}
    (step,) = settled.plan().steps
    assert step.removes and f"drops {HOME}.address" in step.reason
    assert not settled.apply().steps
    assert not small(settled).below(HOME)
    assert from_record(settled.arrays()["mpi_16"]).below(HOME)


def test_what_muster_added_leaves_with_the_file_and_what_it_found_stays(settled):
    own = {"cyclecloud.mounts.data.address": "192.0.2.10", "slurm.user.uid": "4400"}
    settled.config["queues"][0]["cyclecloud"] = {"configuration": own}
    settled.apply()
    del settled.config["queues"][0]["cyclecloud"]
    (step,) = settled.plan().steps
    assert step.removes and step.reason.count("drops") == 1
    settled.apply()
    assert "Configuration.cyclecloud.mounts.data.address" not in small(settled)
    assert small(settled)["Configuration.slurm.user.uid"] == 4400


def test_cluster_init_is_upgraded_added_and_reordered(found):
    specs = ["site:tools:2.0.0", "cyclecloud/slurm:execute:3.0.12", "site:late:1.0.0"]
    found.config["queues"][0]["cyclecloud"] = {"cluster_init": specs}
    found.apply(adopt=True)
    assert [small(found)[key] for key in small(found).specs()] == specs


def test_specs_and_volumes_can_be_dropped(found):
    found.config["cyclecloud"]["drop"] = ["ClusterInitSpecs.site:tools", "Volumes.boot"]
    found.apply(adopt=True)
    assert "Volumes" not in found.arrays()["small"] and small(found).specs() == ["ClusterInitSpecs.slurm:execute"]


def test_a_drop_that_the_server_ignores_is_an_error(found):
    found.control.command("configure", merges=True)
    found.config["cyclecloud"]["drop"] = ["ClusterInitSpecs.site:tools"]
    with pytest.raises(CloudError, match=r"still needs: drops ClusterInitSpecs\.site:tools"):
        found.apply(adopt=True)


def test_an_import_keeps_the_clusters_own_limit(site):
    site.load(status() | {"maxCoreCount": 500})
    site.config["queues"].append(queue("new"))
    site.apply(adopt=True)
    assert site.control.command("show", cluster="campus")["maxCoreCount"] == 500


def test_an_import_planned_for_other_arrays_is_called_off(site):
    (work,) = site.plan().work
    site.load(status())
    with pytest.raises(CloudError, match="changed since the plan"):
        site.carry_out(work)
    assert not site.writes() and STALE in site.arrays()


def test_a_quota_below_the_files_limit_is_noted(settled):
    settled.config["queues"][0]["max_nodes"] = 50
    assert settled.apply().notes == ("small can have 20 of its 50 nodes, because of the quota",)
