import json
from dataclasses import replace

import pytest

from muster.clouds.cyclecloud.plan import destroy
from muster.clouds.protocol import CloudError
from muster.lab.standin.control import ALWAYS
from muster.lab.standin.faults import Fault
from muster.plan.model import ReplacedStep
from muster.plan.observed import Job
from tests.support.cyclecloud import (
    DECLARED,
    REAL_DECLARED,
    REAL_STALE,
    REAL_STATUS,
    STALE,
    array,
    config,
    queue,
    status,
)


def removals(plan):
    return [(step.action, step.target) for step in plan.steps if step.action in ("delete-array", "retire-array")]


@pytest.fixture(params=["own", "real"])
def stale(request, site):
    """The name of the one array in the loaded reply that the file does not declare."""
    if request.param == "own":
        site.load(status())
        return STALE
    reply = request.getfixturevalue("shared") / REAL_STATUS
    site.load(json.loads(reply.read_text()))
    site.config = config(REAL_DECLARED, region="eastus", subnet="az-hop-dev2/hpcvnet/compute")
    return REAL_STALE


def with_held_job(site, name):
    """Slurm runs, with a partition made by hand. Nothing is adopted yet."""
    site.config["reconcile"] = {"keep": [name]}
    site.apply()
    del site.config["reconcile"]
    site.partitions[name] = {"State": "UP"}
    site.jobs = (Job("7", "PENDING", (name,), reason="JobHeldUser"),)


def test_the_plan_names_exactly_the_stale_array_and_apply_needs_adopt(site, stale):
    before, adopting = site.plan(), site.plan(adopt=True)
    assert removals(before) == removals(adopting) == [("delete-array", stale)]
    (refusal,) = before.refusals
    assert stale in refusal and "--adopt" in refusal
    assert not adopting.refusals
    assert not site.writes()


@pytest.mark.parametrize("undeletable", [False, True])
def test_an_adopted_array_is_kept_for_a_held_job_and_then_goes(site, stale, undeletable):
    site.control.command("configure", undeletable=undeletable)
    with_held_job(site, stale)
    before = site.arrays()
    for plan in (site.apply(adopt=True), site.apply()):
        assert [(pending.target, pending.jobs) for pending in plan.pending] == [(stale, ("7",))]
        assert not plan.steps
    assert site.arrays() == before
    assert site.nodes()[f"{stale}-pg0-1"]["Status"] == "Ready"

    site.jobs = ()
    plan = site.apply()
    assert not plan.steps and not plan.pending
    assert not [node for node in site.nodes().values() if node["Template"] == stale]
    after = site.arrays()
    left = after.pop(stale, None)
    assert after == {name: record for name, record in before.items() if name != stale}
    assert not [path for path in site.writes() if "terminatecluster" in path or "removecluster" in path]
    (note,) = (said for said in site.said if isinstance(said, str))
    if undeletable:
        assert "retired" in note and "deleted" not in note
        assert any(isinstance(said, ReplacedStep) and said.action == "retire-array" for said in site.said)
        settings = left["Configuration"]
        assert (left["MaxCount"], settings["slurm"]["autoscale"], settings["autoscale"]["enabled"]) == (0, False, False)
        assert settings["cyclecloud"] == before[stale]["Configuration"]["cyclecloud"]
    else:
        assert left is None and note == f"node array {stale} deleted"


@pytest.mark.parametrize(
    "trouble",
    [
        (Fault.SERVER_ERROR, "status"),
        (Fault.DROP, "status"),
        (Fault.SERVER_ERROR, "GET .*/nodes"),
        "cut",
        "hollow",
    ],
)
def test_nothing_is_deleted_without_a_whole_reply(site, stale, trouble):
    with_held_job(site, stale)
    site.apply(adopt=True)
    site.jobs, site.partitions = (), {name: shown for name, shown in site.partitions.items() if name != stale}
    site.state = replace(site.state, applied={"slurm.conf": "ClusterName=campus\n"})
    (removal,) = site.plan().work
    site.writes()
    if isinstance(trouble, str):
        site.control.command("configure", half=trouble)
    else:
        site.control.inject(trouble[0], ALWAYS, trouble[1])
    plan = site.plan(adopt=True)
    assert not plan.work and "no complete reply" in plan.errors[0]
    with pytest.raises(CloudError):
        site.carry_out(removal)
    assert stale in site.arrays() and not site.writes()


def test_nothing_is_deleted_while_slurm_is_silent(found):
    with_held_job(found, STALE)
    found.slurm_answers = False
    plan = found.plan(adopt=True)
    assert not removals(plan) and "does not answer" in plan.pending[0].reason


@pytest.mark.slow
def test_adding_and_removing_a_queue_15_times_leaves_the_declared_arrays(site):
    site.apply()
    for number in range(15):
        name = f"trial{number % 10}"
        site.config["queues"].append(queue(name))
        site.apply()
        assert set(site.arrays()) == {*DECLARED, name}
        with site.client() as client:
            client.create([{"nodearray": name, "count": 1}])
        site.config["queues"].pop()
        site.apply()
    assert set(site.arrays()) == set(DECLARED)
    assert not site.nodes() and not site.control.machines()


def test_a_second_apply_writes_nothing(found):
    found.apply(adopt=True)
    found.writes()
    assert not found.plan().work and not found.writes()


def test_an_array_with_a_keep_alive_node_is_kept_and_reported(site):
    site.config["queues"].append(queue("debug"))
    site.apply()
    with site.client() as client:
        client.create([{"nodearray": "debug", "count": 1}])
    site.control.command("set-node", cluster="campus", node="debug-1", attributes={"KeepAlive": True})
    site.config["queues"].pop()
    (pending,) = site.apply().pending
    assert pending.target == "debug" and "KeepAlive is set on debug-1" in pending.reason
    assert "debug" in site.arrays() and site.partitions["debug"]["State"] == "DRAIN" and site.control.machines()
    site.control.command("set-node", cluster="campus", node="debug-1", attributes={"KeepAlive": False})
    site.apply()
    assert "debug" not in site.arrays()


def test_an_array_whose_nodes_are_counted_but_not_listed_is_kept(found):
    context = found.plan_context()
    live = context.observed.observations["cyclecloud"].arrays[STALE]
    assert not live.obstacle() and "counts 1 active nodes and lists 0" in replace(live, nodes=()).obstacle()


def test_login_arrays_and_kept_names_stay_without_adopt(found):
    found.config["reconcile"] = {"keep": [STALE.upper()]}
    before = found.arrays()
    assert not found.apply().pending
    assert found.arrays() == before and found.nodes()["login-pg0-1"]["Status"] == "Ready"


def test_a_queue_cannot_take_a_login_array_over(found):
    found.config["queues"].append(queue("login"))
    assert "is for logins" in found.plan().errors[0]


def test_all_slurm_arrays_of_a_cluster_that_muster_made_are_managed(site):
    site.apply()
    site.load(status())
    site.apply()
    assert set(site.arrays()) == {*DECLARED, "login"}


def test_adopting_one_array_does_not_adopt_later_ones(found):
    found.apply(adopt=True)
    found.load(status())
    assert "--adopt" in found.plan().refusals[0]


def test_managed_arrays_do_not_carry_over_to_another_cluster(site):
    site.apply()
    site.control.command("load", cluster="other", status=status())
    site.config["cyclecloud"]["cluster"] = "other"
    assert "no longer names" in site.plan().refusals[0]


def test_dropping_the_section_does_not_abandon_arrays_unasked(site):
    site.apply()
    site.config = {"name": "campus", "controller": "ctl", "queues": [{"name": "local", "nodes": "ctl"}]}
    assert "no longer names" in site.plan().refusals[0]


def test_a_cluster_that_only_inherits_the_section_touches_nothing(found):
    found.config["queues"] = [{"name": "local", "nodes": "ctl"}]
    plan = found.plan(adopt=True)
    assert not plan.work and not plan.refusals


def test_removing_most_arrays_needs_consent(found):
    found.config = config({"small": DECLARED["small"]})
    assert "--allow-mass-removal" in found.plan(adopt=True).refusals[0]
    found.apply(adopt=True, allow_mass_removal=True)
    assert set(found.arrays()) == {"small", "login"}


@pytest.mark.parametrize("merges", [False, True])
def test_a_retired_array_comes_back_when_it_is_declared(found, merges):
    found.control.command("configure", undeletable=True, merges=merges)
    found.apply(adopt=True)
    found.config["queues"].append(queue(STALE, "Standard_NC24", max_nodes=None, max_cores=48))
    found.apply()
    live = found.plan_context().observed.observations["cyclecloud"].arrays[STALE]
    assert live.is_queue and live.capacity == 2


def test_a_server_that_has_kept_one_array_is_expected_to_keep_the_next(found):
    found.control.command("configure", undeletable=True)
    found.apply(adopt=True)
    found.config["queues"].pop()
    assert removals(found.plan()) == [("retire-array", "A100-big")]


def test_a_node_that_will_not_stop_keeps_its_array_until_a_later_apply(found):
    found.control.inject(Fault.STOP_ERROR)
    with pytest.raises(CloudError, match="could not delete the VM"):
        found.apply(adopt=True)
    assert found.arrays()[STALE]["MaxCount"] == 4
    found.apply()
    assert STALE not in found.arrays()


@pytest.mark.parametrize("call", ["import_cluster", "startcluster", "nodes/terminate", "nodes/remove"])
def test_a_run_that_fails_at_any_call_is_finished_by_the_next(found, call):
    found.config["queues"].append(queue("new"))
    found.control.inject(Fault.DROP_REPLY, ALWAYS, call)
    with pytest.raises(CloudError):
        found.apply(adopt=True)
    found.control.heal()
    found.apply()
    assert set(found.arrays()) == {*DECLARED, "login", "new"} and found.arrays()["new"]["State"] == "Activated"


def test_a_queue_is_not_moved_off_an_array_that_has_vms(site):
    site.load(status(array("hb-v1", "Standard_D4s_v5", active=1, slurm={"partition": "hb"})))
    site.config["queues"].append(queue("hb"))
    assert "{array: hb-v1}" in site.plan(adopt=True).refusals[0]
    site.config["queues"][-1]["cyclecloud"] = {"array": "hb-v1"}
    site.apply(adopt=True)
    assert "hb" not in site.arrays() and site.nodes()["hb-v1-pg0-1"]["Status"] == "Ready"


def test_destroy_removes_a_cluster_that_muster_made(site):
    site.apply()
    with site.client() as client:
        client.create([{"nodearray": "small", "count": 2}])
    site.carry_out(*destroy.plan(site.plan_context()).work)
    assert site.arrays() is None and not site.control.machines()
    assert not destroy.plan(site.plan_context()).work


def test_destroy_takes_only_its_own_arrays_from_another_cluster(found):
    found.config["reconcile"] = {"keep": [STALE]}
    found.apply()
    found.carry_out(*destroy.plan(found.plan_context()).work)
    assert set(found.arrays()) == {STALE, "login"}
    assert not destroy.plan(found.plan_context()).work


def test_a_keep_alive_node_in_a_loaded_reply_keeps_its_array(site):
    site.load(status() | {"nodes": [{"Name": "pet", "Template": STALE, "KeepAlive": True}]})
    assert "KeepAlive is set on pet" in site.apply(adopt=True).pending[0].reason
    assert STALE in site.arrays()


def test_a_server_that_breaks_on_removing_an_array_has_it_retired(site):
    site.config["queues"].append(queue("old"))
    site.apply()
    site.config["queues"].pop()
    site.control.inject(Fault.SERVER_ERROR, ALWAYS, "nodes/remove")
    assert not site.apply().steps
    assert site.arrays()["old"]["MaxCount"] == 0
