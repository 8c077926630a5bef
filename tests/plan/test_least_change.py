import pytest

from tests.support.model_site import CONF, ModelSite, pending, said, steps


def restarts(site):
    return {name: host.restarts - 1 for name, host in site.hosts.items() if host.restarts > 1}


def test_a_plan_for_bare_hosts_shows_the_whole_install_and_changes_nothing(bare):
    bare.declare(a="n1")
    plan = bare.plan()
    assert {("install-package", "slurmd"), ("add-queue", "a"), ("write-file", CONF), ("start", "slurmctld")} <= set(
        steps(plan)
    )
    assert {module for module, _ in bare.calls} == {"observe"}


def test_nothing_to_do_is_one_call_for_each_host(site):
    assert site.apply()["steps"] == []
    assert sorted(site.calls) == [("observe", host) for host in ("ctl", "n1", "n2", "n3")]


def test_a_new_queue_takes_one_round_and_a_reconfigure(site):
    site.declare(a="n[1-2]", b="n3", c="n1")
    outcome = site.apply()
    assert steps(outcome) == [("add-queue", "c"), ("write-file", CONF), ("reconfigure", "slurmctld")]
    assert "+PartitionName=c" in outcome["steps"][1]["diff"]
    assert [module for module, host in site.calls if host == "ctl"] == ["observe", "control", "converge", "control"]
    assert (site.slurm.loads, restarts(site)) == (["reconfigure"], {})


def test_an_empty_queue_goes_in_one_reconfigure(site):
    site.declare(a="n[1-3]", b="n3")
    site.apply()
    site.declare(a="n[1-3]")
    assert steps(site.apply(), "drain-queue", "delete-queue") == [("delete-queue", "b")]
    assert site.slurm.loads == ["reconfigure"]


@pytest.mark.parametrize(
    ("version", "change", "loads", "slurmds_restart"),
    [
        ("22.05", {"slurm": {"KillWait": 9}}, ["reconfigure"], False),
        ("22.05", {"slurm": {"MaxJobCount": 99}}, ["restart", "reconfigure"], False),
        ("24.11", {"slurm": {"MaxJobCount": 99}}, ["reconfigure"], False),
        ("24.11", {"slurm": {"SlurmdPort": 7000}}, ["restart"], True),
        ("22.05", {"nodes": [{"names": "n2"}]}, ["restart"], True),
        ("24.11", {"nodes": [{"names": "n2"}]}, ["reconfigure"], False),
        ("22.05", {"nodes": [{"names": "n1", "features": "fast"}]}, ["reconfigure"], False),
    ],
)
def test_each_change_costs_what_its_release_needs(tmp_path, version, change, loads, slurmds_restart):
    site = ModelSite(tmp_path, version)
    site.declare(a="n1")
    site.apply()
    site.declare(change, a="n1")
    site.apply()
    assert (site.slurm.loads, bool(restarts(site))) == (loads, slurmds_restart)


def test_with_configless_nodes_a_queue_change_writes_to_the_controller_alone(bare):
    bare.declare({"configless": True, "login": "login"}, a="n[1-2]")
    bare.apply()
    bare.declare({"configless": True, "login": "login"}, a="n[1-2]", b="n1")
    bare.apply()
    assert {host for module, host in bare.calls if module != "observe"} == {"ctl"}
    assert CONF not in bare.hosts["n1"].texts


def test_a_node_that_becomes_configless_keeps_its_files_while_a_job_may_read_them(site):
    job = site.slurm.submit("b")
    site.declare({"configless": True}, a="n[1-2]", b="n3")
    site.apply()
    assert (site.hosts["n1"].paths[CONF], site.hosts["n3"].texts[CONF]) == (None, site.slurm.text)
    assert site.plan()["steps"] == []
    site.slurm.finish(job)
    assert ("remove-file", CONF) in steps(site.apply())


def test_a_change_that_ends_jobs_is_refused_with_their_ids_until_their_queue_is_forced(site):
    job = site.slurm.submit("b")
    site.declare({"slurm": {"SelectType": "select/linear"}}, a="n[1-2]", b="n3")
    assert f"changing SelectType would end job {job.id}" in said(site.apply(), "refusals")
    assert site.apply(force="a")["exit_code"] == 1
    assert (job.state, site.slurm.loads) == ("RUNNING", [])
    assert site.apply(force="b")["exit_code"] == 0
    assert job.state == "CANCELLED"


@pytest.mark.parametrize("change", [{"cores_per_socket": 2}, {"gres": {"name": "fpga"}}, {"memory": "1G"}])
def test_a_busy_node_is_drained_first_and_changed_when_idle(site, change):
    job, before = site.slurm.submit("b"), site.slurm.config.nodes["n3"]
    site.declare({"nodes": [{"names": "n3", **change}]}, a="n[1-2]", b="n3")
    assert pending(site.apply()) == {"n3": [job.id]}
    assert (list(site.slurm.drained), site.slurm.config.nodes["n3"]) == (["n3"], before)
    site.slurm.finish(job)
    assert pending(site.apply()) == {}
    assert site.slurm.config.nodes["n3"] != before
    assert site.slurm.drained == {}


def test_an_admins_drain_outlives_a_change_of_the_node(site):
    site.slurm.drained["n3"] = "new fan"
    site.declare({"nodes": [{"names": "n3", "cores_per_socket": 2}]}, a="n[1-2]", b="n3")
    assert site.apply()["exit_code"] == 0
    assert site.slurm.drained == {"n3": "new fan"}


def test_a_node_is_told_its_name_where_its_hostname_would_mislead_it(site):
    site.declare({"nodes": [{"names": "n3", "hostnames": "n2"}], "addresses": {"n3": "192.0.2.3"}}, a="n[1-2]", b="n3")
    assert site.apply()["exit_code"] == 0
    units = {name: site.hosts[name].texts["/etc/systemd/system/slurmd.service"] for name in ("n1", "n2", "n3")}
    assert [f"-N {name}" in text for name, text in units.items()] == [False, True, True]

    def is_misled():
        texts = site.hosts["n3"].texts
        return "NodeHostname" in texts[CONF] and "-N n3" not in texts["/etc/systemd/system/slurmd.service"]

    seen = []
    site.meanwhile = lambda: seen.append(is_misled())
    site.declare({"addresses": {"n3": "192.0.2.3"}}, a="n[1-2]", b="n3")
    assert site.apply()["exit_code"] == 0 and not any(seen) and site.plan()["steps"] == []


def test_a_renamed_node_gets_its_new_name_once_the_old_one_is_idle(site):
    site.hosts["m3"] = site.hosts["n3"]
    site.hosts["m3"].hostname = "n3"
    job = site.slurm.submit("b")
    site.declare(a="n[1-2]", b="m3")
    assert pending(site.apply()) == {"n3": [job.id]}
    assert ("m3" in site.slurm.config.nodes, restarts(site)) == (False, {})
    site.slurm.finish(job)
    site.apply()
    assert site.slurm.members("b") == ["m3"]
    assert "-N m3" in site.hosts["m3"].texts["/etc/systemd/system/slurmd.service"]


def test_tags_select_roles(site):
    site.hosts["n1"].units["munge"]["active"] = False
    site.declare(a="n[1-2]", b="n3", c="n1")
    assert steps(site.apply(tags={"munge"})) == [("start", "munge")]
    assert "c" not in site.slurm.partitions
