import json
import os

import pytest

from muster.run import lock
from tests.support.model_site import CONF, DEAD_PID, ModelSite, pending, said, steps
from tests.support.model_slurm import POISON


@pytest.mark.parametrize("version", ["22.05", "24.11"])
def test_a_setting_that_stops_the_controller_is_rolled_back(tmp_path, version):
    site = ModelSite(tmp_path, version)
    site.declare(a="n1")
    site.apply()
    job, good = site.slurm.submit("a"), site.slurm.text
    site.declare({"slurm": {POISON: "acct_gather_energy/absent"}}, a="n1", b="n[1-2]")
    outcome = site.apply()
    assert (outcome["exit_code"], said(outcome, "errors")) == (1, "ctl: fatal: cannot find the plugin")
    assert (site.slurm.up, site.slurm.text, site.hosts["n1"].texts[CONF], job.state) == (True, good, good, "RUNNING")


def test_an_unreachable_node_is_named_stops_nobody_and_is_caught_up(site):
    site.hosts["n2"].reachable = False
    site.declare(a="n[1-2]", b="n3", c="n1")
    outcome = site.apply()
    assert (outcome["exit_code"], said(outcome, "errors")) == (1, "n2: cannot be reached: no route")
    assert "c" in site.slurm.partitions
    site.hosts["n2"].reachable = True
    outcome = site.apply()
    assert [(step["action"], step["hosts"]) for step in outcome["steps"]] == [
        ("write-file", "n2"),
        ("restart", "n2"),
        ("resume-node", ""),
    ]


def test_a_slip_in_a_range_removes_no_node(site):
    site.hosts["n22"].reachable = False
    site.declare(a="n[1,22]", b="n3")
    outcome = site.apply()
    assert "n22" in said(outcome, "errors")
    assert (pending(outcome), site.slurm.members("a"), site.slurm.drained) == ({"n2": []}, ["n1", "n2"], {})


def test_without_the_controller_nothing_is_done(site):
    site.controller.reachable = False
    site.hosts["n1"].units["munge"]["active"] = False
    assert "without the controller" in said(site.apply(), "errors")
    assert {module for module, _ in site.calls} == {"observe"}


def test_a_limited_run_remembers_the_hardware_of_the_others(bare):
    bare.declare({"login": "login"}, a="n[1-2]")
    bare.apply()
    bare.hosts["login"].write(CONF, b"edited")
    assert steps(bare.apply(limit=["login"])) == [("write-file", CONF)]
    assert bare.hosts["login"].texts[CONF] == bare.slurm.text


def test_lost_hardware_is_a_fault_until_the_file_owns_up_to_it(site):
    good = site.slurm.text
    site.hosts["n3"].hardware |= {"cores_per_socket": 4, "memory": 32000}
    errors = said(site.apply(), "errors")
    assert "n3 has 8 CPUs where it had 16" in errors
    assert "n3 has 32000 MB of memory where it had 64000" in errors
    assert site.slurm.text == good
    declared = {"names": "n3", "sockets": 2, "cores_per_socket": 4, "threads_per_core": 1, "memory": "30G"}
    site.declare({"nodes": [declared]}, a="n[1-2]", b="n3")
    assert site.apply()["exit_code"] == 0


def test_memory_that_moves_a_little_changes_nothing(site):
    site.hosts["n1"].hardware["memory"] -= 300
    site.hosts["n2"].hardware["memory"] += 300
    assert (site.plan()["steps"], site.plan()["errors"]) == ([], [])


@pytest.mark.parametrize(
    ("host", "file", "message"),
    [
        ({"system": {"id": "sles", "version": "15", "title": "SLES 15"}}, {}, "n1: SLES 15 is not supported"),
        ({"version": "20.11.4"}, {}, "n1: Slurm 20.11 is too old"),
        ({"version": "24.11.5"}, {}, "n1: Slurm 24.11 cannot talk to the controller's 22.05; upgrade the controller"),
        ({}, {"packages": {"slurm": {"version": "24.11"}}}, "the file asks for Slurm 24.11"),
        ({}, {"packages": {"slurm": {"prefix": "/opt/slurm"}}}, "there is no Slurm under /opt/slurm"),
        ({}, {"nodes": [{"names": "n1", "gpus": 4}]}, "n1: the file declares 4 GPUs, but it has 0"),
        ({"users": {"ada": {"uid": 7}}}, {"users": [{"name": "ada", "uid": 2001}]}, "has uid 7 here and 2001"),
        ({}, {"users": [{"name": "u73"}, {"name": "u214"}]}, "u73 and u214 would share the uid 55979; give u214"),
    ],
)
def test_a_host_that_cannot_take_part_is_refused_before_any_change(bare, host, file, message):
    vars(bare.hosts["n1"]).update(host)
    bare.declare(file, a="n1")
    outcome = bare.apply()
    assert (outcome["exit_code"], {module for module, _ in bare.calls}) == (1, {"observe"})
    assert message in said(outcome, "errors")


def test_an_option_that_the_controllers_release_lacks_is_bad_input_with_its_line(site):
    site.declare({"slurm": {"MaxBatchRequeue": 3}}, a="n[1-2]", b="n3")
    outcome = site.apply()
    line = site.path.read_text().splitlines().index("  MaxBatchRequeue: 3") + 1
    assert outcome["exit_code"] == 2
    assert f"config.yml:{line}: slurm.MaxBatchRequeue: MaxBatchRequeue needs Slurm 23.02" in said(outcome, "errors")


def test_a_new_cluster_name_is_refused(site):
    site.declare({"name": "beta"}, a="n[1-2]", b="n3")
    assert "would not start on its saved state" in said(site.apply(), "errors")
    assert site.slurm.loads == []


@pytest.mark.parametrize(
    ("holder", "blocks"),
    [
        ({}, True),
        ({"pid": DEAD_PID}, False),
        ({"machine": "far"}, True),
        ({"machine": "far", "idle": lock.LEASE + 1}, False),
    ],
    ids=["alive", "dead", "elsewhere", "elsewhere and silent"],
)
def test_only_a_living_holder_keeps_the_lock(site, holder, blocks):
    site.lock = lock.new_holder("other", os.getpid()) | {"name": "grace@desk"} | holder
    site.declare(a="n[1-2]", b="n3", c="n1")
    outcome = site.apply()
    assert ("grace@desk" in said(outcome, "errors"), "c" in site.slurm.partitions) == (blocks, not blocks)


@pytest.mark.parametrize(("state", "message"), [("{", "is damaged"), (json.dumps({"format": 2}), "upgrade Muster")])
def test_state_that_cannot_be_read_stops_the_run(site, state, message):
    site.state = state
    assert message in said(site.apply(), "errors")


def test_a_step_that_does_not_hold_ends_the_run(site):
    site.hosts["n1"].units["munge"]["active"] = False
    site.hosts["n1"].converge = lambda request: []
    assert "still to do after 3 tries" in said(site.apply(), "errors")
