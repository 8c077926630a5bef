import pytest

from muster.subjects.munge.resources import KEY_FILE
from tests.support.model_site import CONF, pending, said, steps
from tests.support.model_slurm import POISON


@pytest.mark.parametrize(
    "change",
    [
        {"slurm": {"WarpDrive": "on"}},
        {"cgroup": {"WarpDrive": "on"}},
        {"queue": {"slurm": {"WarpDrive": "on"}}},
        {"slurm": {"AuthInfo": "socket=/run/other"}},
        {"packages": {"slurm": {"config_dir": "/opt/etc"}}},
    ],
)
def test_what_is_unknown_or_cannot_wait_is_refused_under_jobs(site, change):
    for host in site.hosts.values():
        host.version = "99.05"  # On a release that Muster knows, an unknown option is an error.
    job = site.slurm.submit("a")
    site.change(**change)
    assert f"job {job.id}" in said(site.apply(), "refusals")
    assert {module for module, _ in site.calls} == {"observe"}


def test_a_port_waits_for_running_jobs_and_the_rest_goes_ahead(site):
    job, held = site.slurm.submit("a"), site.submit("a")
    site.change(slurm={"SlurmdPort": 6828, "KillWait": 20})
    outcome = site.apply()
    assert (outcome["exit_code"], pending(outcome)) == (0, {"SlurmdPort": [job.id]})
    assert "KillWait" in site.slurm.text and "SlurmdPort" not in site.slurm.text
    assert steps(site.apply()) == []
    assert pending(site.apply(wait="1h")) == {}
    assert (site.slurm.config.settings["SlurmdPort"], held.state) == ("6828", "PENDING")


@pytest.mark.parametrize("arrives_late", [False, True])
def test_a_port_waits_for_an_srun_that_has_no_nodes_yet(site, arrives_late):
    def srun():
        return site.slurm.active or site.submit("a", BatchFlag=0)

    site.meanwhile = srun
    arrives_late or srun()
    site.change(slurm={"SlurmdPort": 6828})
    outcome = site.apply()
    assert pending(outcome) == {"SlurmdPort": [site.slurm.active[0].id]} and "SlurmdPort" not in site.slurm.text
    assert "no srun or salloc waits" in outcome["pending"][0]["reason"]


def test_a_job_that_starts_after_the_plan_stops_the_change(site):
    site.change(slurm={"SlurmdPort": 6828})
    site.meanwhile = lambda: site.slurm.active or site.slurm.submit("a")
    assert list(pending(site.apply())) == ["SlurmdPort"]
    assert "SlurmdPort" not in site.slurm.text


def test_force_ends_jobs_only_if_that_clears_the_way(site):
    jobs = [site.slurm.submit("a"), site.slurm.submit("b")]
    site.change(slurm={"SlurmdTimeout": 1})
    assert list(pending(site.apply(force="a"))) == ["SlurmdTimeout"]
    assert {job.state for job in jobs} == {"RUNNING"}
    assert pending(site.apply(force="a,b")) == {}
    assert {job.state for job in jobs} == {"CANCELLED"} and "SlurmdTimeout=1" in site.slurm.text


def test_the_old_port_stays_open_while_its_change_waits(site):
    site.change(firewall={})
    site.apply()
    site.slurm.submit("a")
    site.change(firewall={}, slurm={"SlurmdPort": 6828})
    assert steps(site.apply(), "undo") == []
    assert ("undo", "open port 6818") in steps(site.apply(wait="1h"))


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("setting", [{"PrologFlags": "Contain"}, {"SlurmdPort": 6828}])
def test_a_host_that_has_left_with_jobs_holds_what_it_would_need(site, setting, held):
    job = site.slurm.submit("b", named=() if held else ["n3"], held=held)
    site.declare({"slurm": setting}, a="n[1-2]")
    outcome = site.apply()
    assert (outcome["exit_code"], pending(outcome)) == (0, {"b": [job.id], **dict.fromkeys(setting, [job.id])})  # noqa: RUF024
    site.slurm.finish(job)
    assert pending(site.apply()) == {} and setting.keys() <= site.slurm.config.settings.keys()


@pytest.mark.parametrize("configless", [False, True])
def test_a_new_hook_waits_for_such_a_host_if_the_controller_would_name_it_there(site, configless):
    site.change(configless=configless)
    assert site.apply()["exit_code"] == 0
    job = site.slurm.submit("b", named=["n3"])
    site.declare({"configless": configless, "environment": {"A": "1"}}, a="n[1-2]")
    assert pending(site.apply()).get("TaskProlog") == ([job.id] if configless else None)
    assert ("TaskProlog" in site.slurm.text) is not configless


def test_so_does_one_that_cannot_be_reached(site):
    job = site.slurm.submit("a")
    site.change(slurm={"PrologFlags": "Contain"})
    assert pending(site.plan()) == {}
    site.hosts[job.node].reachable = False
    assert pending(site.apply())["PrologFlags"] == [job.id]
    assert "PrologFlags" not in site.slurm.text


def test_a_munge_key_is_not_changed_behind_such_a_host(site):
    site.slurm.submit("b", named=["n3"])
    site.declare(a="n[1-2]")
    for host in site.hosts.values():
        host.write(KEY_FILE, b"rotated by hand")
    assert "which n3 cannot be given" in said(site.apply(), "refusals")


def test_a_queue_becomes_preemptible_only_for_jobs_that_start_later(site):
    job = site.slurm.submit("a")
    site.change({"preemptible": True})
    assert pending(site.apply()) == {"a": [job.id]}
    assert site.slurm.config.partitions["a"].options["PreemptMode"] == "OFF"
    site.apply(wait="1h")
    assert site.slurm.config.partitions["a"].options["PreemptMode"] == "REQUEUE"


def test_a_node_option_that_hurts_waits_for_an_idle_node(site):
    job = site.slurm.submit("a")
    site.write(
        {"queues": [{"name": "a", "nodes": "n[1-2]"}, {"name": "b", "nodes": "n[2-3]"}]}
        | {"nodes": [{"names": job.node, "slurm": {"CoreSpecCount": 1}}]}
    )
    assert pending(site.apply()) == {job.node: [job.id]}


def test_a_rollback_is_not_held_by_jobs_that_it_cannot_hurt(site):
    job, before = site.slurm.submit("a"), site.slurm.text
    site.change({"max_time": "9h"}, slurm={POISON: "acct_gather_energy/absent", "OverTimeLimit": 60})
    assert site.apply()["exit_code"] == 1
    assert (site.slurm.up, site.slurm.text, job.state) == (True, before, "RUNNING")


SHARE = {"path": "/data", "server": "ctl", "clients": ["10.0.0.0/16"]}


@pytest.mark.parametrize(
    ("change", "refused"),
    [
        ({"clients": ["10.0.0.0/16", "10.1.0.0/16"]}, ""),
        ({"clients": ["10.1.0.0/16"]}, "storage.clients"),
        ({"root_squash": False}, "storage.root_squash"),
    ],
)
def test_the_record_of_applied_keys_decides(site, change, refused):
    job = site.slurm.submit("a")
    site.change(storage=[SHARE | {"root_squash": True}])
    assert site.apply()["exit_code"] == 0
    assert "10.0.0" not in site.state
    site.change(storage=[SHARE | {"root_squash": True} | change])
    outcome = site.apply()
    assert outcome["exit_code"] == bool(refused) and refused in said(outcome, "refusals")
    site.slurm.finish(job)
    assert site.apply()["exit_code"] == 0
    site.slurm.submit("a")
    assert (site.apply()["exit_code"], {module for module, _ in site.calls}) == (0, {"observe"})


def test_a_site_without_that_record_has_nothing_to_do_and_is_still_guarded(site):
    site.forget("applied_keys")
    site.slurm.submit("a")
    assert (steps(site.apply()), {module for module, _ in site.calls}) == ([], {"observe"})
    site.change(packages={"slurm": {"config_dir": "/opt/etc"}})
    assert "packages.slurm.config_dir" in said(site.apply(), "refusals")
    site.change({"max_time": "9h"})
    site.apply()
    assert "applied_keys" in site.state and "MaxTime" in site.controller.texts[CONF]


def test_the_record_goes_back_with_a_failed_change(site):
    site.change(storage=[SHARE | {"root_squash": True}])
    site.apply()
    site.change(storage=[SHARE | {"root_squash": False}], slurm={POISON: "acct_gather_energy/absent"})
    assert site.apply()["exit_code"] == 1
    site.slurm.submit("a")
    site.change(storage=[SHARE | {"root_squash": False}])
    assert "storage.root_squash" in said(site.plan(), "refusals")


@pytest.mark.parametrize("options", [{"SocketsPerBoard": 0}, {"Sockets": 0}, {"CPUs": "010"}, {"CoresPerSocket": 3}])
def test_a_layout_that_slurm_reads_otherwise_waits_for_an_idle_node(site, options):
    group = {"names": "n3", "cpus": 10, "memory": "4G"}
    site.declare({"nodes": [group]}, a="n[1-2]", b="n3")
    site.apply()
    job = site.slurm.submit("b")
    site.declare({"nodes": [group | {"slurm": options}]}, a="n[1-2]", b="n3")
    assert pending(site.apply()) == {"n3": [job.id]}


def test_the_plan_warns_of_nodes_that_lose_their_memory(site):
    site.declare({"defaults": "slurm"}, a="n[1-2]", b="n3")
    assert any("n[1-3] will have Slurm's default of 1 MB" in warning for warning in site.plan()["warnings"])


@pytest.mark.parametrize("less", [{"MaxNodeCount": 8}, {}])
def test_less_room_for_dynamic_nodes_waits_for_jobs(site, less):
    job = site.slurm.submit("a")
    site.change(slurm={"MaxNodeCount": 16})
    assert pending(site.apply()) == {}
    site.change(slurm=less)
    assert pending(site.apply()) == {"MaxNodeCount": [job.id]}
    assert "MaxNodeCount=16" in site.slurm.text and "TopoOptional" in site.slurm.text
