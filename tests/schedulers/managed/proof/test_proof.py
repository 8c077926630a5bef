"""Test jobs, canaries and rollback, on the model of a site."""

import json

import pytest

from muster.run.exchanges import HostFailure
from muster.subjects.health.resources import PROGRAM
from tests.support.effort import STRIDE
from tests.support.model_proof import BREAKS_JOBS, SILENCES_NODES
from tests.support.model_site import CONF, Killed, said, steps

HOOK = "/usr/local/lib/muster/jobs/prolog.d/cluster"
NODES = [f"n{number}" for number in range(1, 41)]


def declare(site, prolog=None, nodes="n[1-2]", **more):
    if prolog:
        site.path.with_name("prolog.sh").write_text(f"#!/bin/sh\n{prolog}\n")
    site.declare({**({"prolog": "prolog.sh"} if prolog else {}), **more}, a=nodes, b="n3")


def verdict(outcome):
    (line,) = outcome["proof"]
    return line["proved"], line["message"]


def holders(site, text, path=HOOK):
    return {name for name, host in site.hosts.items() if text in host.texts.get(path, "")}


def is_unproved(site):
    return "unproved" in json.loads(site.state).get("memory", {})


def fill(site):
    return [site.slurm.submit(queue) for queue in "aab"]


@pytest.fixture
def large(bare):
    declare(bare, "true", "n[1-40]")
    bare.install()
    return bare


def test_a_first_install_is_proved(bare):
    declare(bare, login="lg")
    proved, line = verdict(bare.apply())
    assert proved and "as nobody from lg, through sbatch and srun, on n1" in line
    assert not is_unproved(bare) and not bare.reserved


def test_a_change_to_queues_alone_runs_no_job_and_takes_no_more_calls(site):
    site.declare(a="n[1-2]", b="n3", c="n1")
    outcome = site.apply()
    assert verdict(outcome)[0] is None and site.tested == []
    assert [call for call in site.calls if call[0] == "control"] == [("control", "ctl")] * 2
    assert site.apply()["proof"] == []


def test_a_setting_is_proved_on_each_kind_of_node(site):
    site.hosts["n3"].hardware["sockets"] = 4
    declare(site, slurm={"KillWait": 20})
    assert verdict(site.apply())[0]
    assert sorted(site.tested) == ["n1", "n3"]


def test_no_job_of_a_user_can_start_between_a_switch_and_its_proof(site):
    declare(site, slurm={"PrologSlurmctld": BREAKS_JOBS})
    exposed = []
    site.meanwhile = lambda: exposed.append(BREAKS_JOBS in site.slurm.text and site.reserved != {"ALL"})
    good = site.files
    outcome = site.apply()
    assert outcome["exit_code"] == 1 and "it was cancelled" in said(outcome, "errors")
    assert not any(exposed) and site.files == good and not site.reserved
    assert "was put back. After that, test jobs ran" in verdict(outcome)[1]
    assert not is_unproved(site)


@pytest.mark.parametrize("change", [{"nodes": "n[1-2],n4"}, {"more": [{"names": "n2", "slurm": {"MemSpecLimit": 1}}]}])
def test_a_new_or_changed_node_is_tested_before_any_user_gets_it(site, change):
    site.declare({"nodes": change.get("more", [])}, a=change.get("nodes", "n[1-2]"), b="n3")
    old, exposed = site.slurm.text, []
    site.meanwhile = lambda: exposed.append(site.slurm.text != old and not site.tested and site.reserved != {"ALL"})
    assert verdict(site.apply())[0] and not any(exposed)
    assert ("n4" if "nodes" in change else "n2") in site.tested


@pytest.mark.parametrize(
    "bad",
    [{"prolog": BREAKS_JOBS}, {"slurm": {"TaskProlog": BREAKS_JOBS}}, {"cgroup": {"AllowedDevicesFile": BREAKS_JOBS}}],
)
def test_a_bad_change_to_nodes_reaches_one_node_which_is_then_as_it_was(site, bad):
    before, reached = {name: dict(host.texts) for name, host in site.hosts.items()}, set()
    site.meanwhile = lambda: reached.update(name for name, host in site.hosts.items() if BREAKS_JOBS in str(host.texts))
    declare(site, **bad)
    outcome = site.apply()
    assert outcome["exit_code"] == 1 and "Prolog error" in said(outcome, "errors")
    assert reached == {"n1"} and steps(outcome, "resume-node") == [("resume-node", "n1")]
    assert {name: host.texts for name, host in site.hosts.items()} == before
    assert site.slurm.drained == {}


def test_a_host_on_which_the_work_failed_is_put_back_with_the_rest(site, monkeypatch):
    declare(site, login="lg")
    site.apply()
    converge = site.converge

    def failing_half_way(host, request):
        reply = converge(host, request)
        if host == "lg" and request.get("role") == "files":
            raise HostFailure("could not restart it")
        return reply

    monkeypatch.setattr(site, "converge", failing_half_way)
    declare(site, BREAKS_JOBS, login="lg", files=[{"path": "/etc/new", "content": "new"}])
    outcome = site.apply()
    assert outcome["exit_code"] == 1 and "lg: could not restart it" in said(outcome, "errors")
    assert holders(site, "new", "/etc/new") == set()


def test_a_good_change_goes_out_in_growing_waves_each_with_a_job(large):
    sizes = []
    large.meanwhile = lambda: sizes.append((len(large.tested), len(holders(large, "echo new"))))
    declare(large, "echo new", "n[1-40]")
    assert "try the change on n1 first" in verdict(large.plan())[1]
    assert verdict(large.apply())[0]
    assert [min(size for tests, size in sizes if tests == number) for number in (1, 2, 3, 4)] == [1, 6, 31, 40]


def test_a_failure_in_a_later_wave_puts_back_the_earlier_ones(large):
    large.hosts["n15"].write("/etc/broken", b"")

    def break_once_it_has_the_change():
        has_it = "n15" in holders(large, "echo new")
        large.hosts["n15"].write("/etc/broken", BREAKS_JOBS.encode() if has_it else b"")

    large.meanwhile = break_once_it_has_the_change
    declare(large, "echo new", "n[1-40]")
    outcome = large.apply()
    assert outcome["exit_code"] == 1 and "on n15 failed" in said(outcome, "errors")
    assert holders(large, "true") == set(NODES) and large.slurm.drained == {}


def test_the_canary_is_an_idle_node_that_is_in_service(site):
    site.slurm.submit("a")
    site.slurm.take_out("n2", "fan")
    declare(site, "true")
    assert verdict(site.apply())[0]
    assert set(site.tested) == {"n3"} and site.slurm.drained == {"n2": "fan"}


def test_a_rollback_leaves_a_drain_that_the_admin_made_meanwhile(site):
    declare(site, BREAKS_JOBS)

    def drain_once_the_job_has_failed():
        if "n1" in site.slurm.drained:
            site.slurm.take_out("n1", "fan")
            site.slurm.take_out("n2", "Prolog error")

    site.meanwhile = drain_once_the_job_has_failed
    assert site.apply()["exit_code"] == 1
    assert site.slurm.drained == {"n1": "fan", "n2": "Prolog error"}


BAD_CHANGES = [{"prolog": BREAKS_JOBS}, *({"slurm": {key: BREAKS_JOBS}} for key in ("Epilog", "PrologSlurmctld"))]


@pytest.mark.parametrize("bad", BAD_CHANGES)
def test_a_node_that_left_and_missed_a_hook_goes_back_to_its_own_files(site, bad):
    site.slurm.submit("b")
    site.declare({"environment": {"A": "1"}}, a="n[1-2]")
    assert site.apply()["exit_code"] == 0
    before = {name: dict(host.texts) for name, host in site.hosts.items()}
    assert ["TaskProlog" in before[name][CONF] for name in ("n2", "n3")] == [True, False]
    declare(site, environment={"A": "1"}, **bad)
    assert site.apply()["exit_code"] == 1
    assert {name: host.texts for name, host in site.hosts.items()} == before and site.slurm.drained == {}
    declare(site, environment={"A": "1"})
    assert site.apply()["exit_code"] == 0 and site.hosts["n3"].texts[CONF] == site.files[CONF]


def test_a_node_that_caught_up_with_a_change_that_fails_later_is_held_again(site):
    site.hosts["n3"].reachable = False
    declare(site, environment={"A": "1"})
    site.apply()
    site.hosts["n3"].reachable, old = True, dict(site.hosts["n3"].texts)
    jobs = [site.slurm.submit("a"), site.slurm.submit("a")]
    site.meanwhile = lambda: len(jobs) > 2 or "n3" in site.slurm.drained or jobs.append(site.slurm.submit("b"))
    declare(site, BREAKS_JOBS, environment={"A": "1"})
    assert verdict(site.apply())[0] is False and site.slurm.drained == {}
    site.slurm.finish(*jobs)
    assert site.apply()["exit_code"] == 1
    assert site.hosts["n3"].texts == old and site.slurm.drained == {"n3": "muster: missed an apply"}


def test_an_unreachable_canary_gives_way_to_another(site):
    declare(site, BREAKS_JOBS)
    site.meanwhile = lambda: setattr(site.hosts["n1"], "reachable", False)
    outcome = site.apply()
    assert "on n2 failed" in said(outcome, "errors") and holders(site, BREAKS_JOBS) == set()


def test_a_full_cluster_is_not_proved_and_a_later_apply_takes_the_change_back(site):
    good, jobs = site.files, fill(site)
    declare(site, BREAKS_JOBS)
    outcome = site.apply()
    assert outcome["exit_code"] == 0 and verdict(outcome)[0] is False and "Not proved" in verdict(outcome)[1]
    assert [job.state for job in jobs] == ["RUNNING"] * 3 and holders(site, BREAKS_JOBS) == {"n1", "n2", "n3"}
    assert "Not proved" in verdict(site.apply())[1] and ("control", "ctl") not in site.calls
    assert site.plan()["steps"] == []

    declare(site, BREAKS_JOBS, slurm={"KillWait": 20})
    assert site.apply()["exit_code"] == 0
    site.slurm.finish(*jobs)
    outcome = site.apply()
    assert outcome["exit_code"] == 1
    assert site.files == good and holders(site, BREAKS_JOBS) == set() and site.slurm.drained == {}


def test_a_later_apply_proves_a_good_change(site):
    jobs = fill(site)
    declare(site, slurm={"KillWait": 20})
    assert verdict(site.apply())[0] is False
    site.slurm.finish(jobs[1])
    outcome = site.apply()
    assert verdict(outcome)[0] and outcome["steps"] == [] and not is_unproved(site)


def test_nodes_that_an_unproved_prolog_drained_return_once_it_is_mended(site):
    jobs = fill(site)
    declare(site, BREAKS_JOBS)
    site.apply()
    site.slurm.finish(*jobs)
    for node in ("n1", "n2"):
        site.slurm.take_out(node, "Prolog error", by="slurm")
    site.slurm.take_out("n3", "Prolog error")
    declare(site, "true")
    assert verdict(site.apply())[0]
    assert site.slurm.drained == {"n3": "Prolog error"}


def test_a_first_install_that_runs_no_job_fails_until_it_is_mended(bare):
    declare(bare, BREAKS_JOBS, nodes="n3")
    assert [bare.apply()["exit_code"] for _ in range(2)] == [1, 1]
    declare(bare, "true", nodes="n3")
    assert verdict(bare.apply())[0] and bare.slurm.drained == {}


def test_a_node_that_was_broken_before_is_named_and_left_drained(site):
    site.hosts["n1"].write("/etc/broken", BREAKS_JOBS.encode())
    declare(site, "true")
    assert "jobs still fail, so it may not be the cause" in said(site.apply(), "errors")
    assert list(site.slurm.drained) == ["n1"]


@pytest.mark.parametrize("moment", range(0, 60, 3 * STRIDE))
def test_after_a_kill_the_next_run_leaves_the_bad_change_nowhere(site, moment):
    good = site.files
    declare(site, BREAKS_JOBS, slurm={"KillWait": 20})
    site.kill_at(moment)
    site.apply()
    site.meanwhile = lambda: None
    assert site.apply()["exit_code"] == 1
    assert holders(site, BREAKS_JOBS) == set() and site.slurm.drained == {} and site.files == good
    assert {host.texts[CONF] for host in site.hosts.values()} == {good[CONF]}


def test_nodes_that_a_killed_run_has_silenced_are_not_excused_as_dead(site):
    def kill_once_it_runs():
        if SILENCES_NODES in site.slurm.text:
            raise Killed

    good, site.meanwhile = site.files, kill_once_it_runs
    declare(site, slurm={"CommunicationParameters": SILENCES_NODES})
    site.apply()
    site.meanwhile = lambda: None
    assert "has not registered" in said(site.apply(), "errors")
    assert site.files == good and site.slurm.text == good[CONF]


@pytest.mark.parametrize("off", [{"flag": {"skip_test_jobs": True}}, {"key": {"test_jobs": False}}])
def test_test_jobs_can_be_turned_off(site, off):
    declare(site, "true", slurm={"KillWait": 20}, **off.get("key", {}))
    assert verdict(site.apply(**off.get("flag", {}))) == (False, "Not proved: test jobs are turned off.")
    assert site.tested == [] and not is_unproved(site)


def test_the_plan_names_what_cannot_be_put_back(site):
    declare(site, "true", users=[{"name": "ada"}], mpi=True)
    note = said(site.plan(), "notes")
    assert "cannot be put back" in note and "add-user ada" in note and "install-package" in note
    assert "write-file" not in note


def test_a_node_whose_slurmd_has_stopped_unnoticed_is_no_canary(bare):
    declare(bare, "true")
    bare.install()
    bare.hosts["n1"].units["slurmd"]["active"] = False
    declare(bare, "true again")
    assert (bare.apply()["exit_code"], bare.tested) == (0, ["n2", "n3", "n2"])


@pytest.mark.parametrize(("drained", "asked"), [("n1", ["new"]), ("n2", [])])
def test_a_queues_defaults_are_not_judged_while_its_largest_node_is_out(bare, drained, asked):
    sizes = {"nodes": [{"names": "n1", "memory": "1G"}, {"names": "n2", "memory": "2G"}]}
    bare.declare(sizes, a="n[1-2]")
    bare.install()
    bare.slurm.take_out(drained, "fan")
    bare.declare(sizes, a="n[1-2]", new="n[1-2]")
    assert bare.apply()["exit_code"] == 0
    assert bare.asked_about == asked


@pytest.mark.parametrize(
    ("more", "is_excused"),
    [({}, False), ({"job_submit": "own.lua"}, True), ({"slurm": {"JobSubmitPlugins": "require_timelimit"}}, True)],
)
def test_only_the_admins_own_filter_excuses_a_refused_test_job(bare, more, is_excused):
    bare.path.with_name("own.lua").write_text("-- nothing\n")
    queues = [{"name": "a", "nodes": "n1"}, {"name": "b", "nodes": "n2", "kill_on_bad_exit": True}]
    bare.write({"queues": queues, **more})
    assert said(bare.apply(), "errors") == ""
    assert bare.slurm.config.settings["CliFilterPlugins"] == "lua"
    assert bare.test_request["filtered"] is is_excused


@pytest.mark.parametrize(("setting", "asked"), [({"MaxMemPerNode": 10**6}, ["a", "b"]), ({"KillWait": 31}, [])])
def test_a_limit_of_the_cluster_is_checked_against_every_queues_defaults(bare, setting, asked):
    declare(bare)
    bare.install()
    declare(bare, slurm=setting)
    bare.apply()
    assert bare.asked_about == asked


def test_a_limit_below_a_queues_default_memory_is_an_error_before_any_change(site):
    declare(site, slurm={"MaxMemPerNode": 128, "DefMemPerCPU": 129})
    outcome = site.apply()
    assert "the queue a would refuse a job that names no memory" in said(outcome, "errors")
    assert (outcome["exit_code"], steps(outcome)) == (1, [])


def test_musters_own_default_memory_keeps_within_the_admins_limit(site):
    declare(site, slurm={"MaxMemPerNode": 128})
    assert site.apply()["exit_code"] == 0
    assert site.slurm.config.partitions["a"].options["DefMemPerCPU"] == "128"


@pytest.mark.parametrize(("first", "by", "stays"), [("fan", "root", False), ("Prolog error", "slurm", True)])
def test_a_node_that_came_back_under_an_unproved_change_is_resumed_with_the_rest(site, first, by, stays):
    site.slurm.take_out("n2", first, by=by)
    jobs = site.slurm.submit("a"), site.slurm.submit("b")
    declare(site, BREAKS_JOBS)
    assert verdict(site.apply())[0] is False
    site.slurm.finish(*jobs)
    if not stays:
        site.slurm.command("scontrol", "update", "NodeName=n2", "State=RESUME")
        site.slurm.take_out("n2", "Prolog error", by="slurm")
    assert site.apply()["exit_code"] == 1
    assert list(site.slurm.drained) == ["n2"] * stays


def test_a_canary_that_is_full_passes_its_health_check_once_it_has_that(bare):
    bare.hosts["n3"].hardware["cores_per_socket"] = 4
    declare(bare)
    assert bare.apply()["exit_code"] == 0
    bare.slurm.submit("b")
    had_it, converge = {}, bare.converge

    def noting(host, request):
        if PROGRAM in str(request.get("run")):
            had_it[host] = PROGRAM in bare.hosts[host].texts
        return converge(host, request)

    bare.converge = noting
    declare(bare, health={})
    assert bare.apply()["exit_code"] == 0
    assert had_it == {"n1": True, "n3": True}


MAILER = {"path": "/usr/local/bin/mailer", "content": "#!/bin/sh", "mode": "0755"}
OWN_LUA = {"slurm": {"JobSubmitPlugins": "lua"}}


@pytest.mark.parametrize(
    ("first", "then", "needed"),
    [
        ({"job_submit": "own.lua"}, OWN_LUA, "ctl: JobSubmitPlugins needs /etc/slurm/job_submit.lua"),
        ({"job_submit": "own.lua"}, OWN_LUA | {"files": [{"path": "/etc/slurm/job_submit.lua", "content": "--"}]}, ""),
        ({"job_submit": "own.lua"}, {}, ""),
        ({"files": [MAILER]}, {"slurm": {"MailProg": MAILER["path"]}}, "ctl: MailProg needs /usr/local/bin/mailer"),
        ({"files": [MAILER]}, {"slurm": {"MailProg": MAILER["path"]}, "files": [MAILER | {"hosts": "ctl"}]}, ""),
    ],
)
def test_a_file_that_a_setting_needs_is_not_removed(site, first, then, needed):
    site.path.with_name("own.lua").write_text("-- nothing\n")
    declare(site, **first)
    assert site.apply()["exit_code"] == 0
    declare(site, **then)
    errors = said(site.plan(), "errors")
    assert errors.startswith(needed) and bool(errors) == bool(needed)


def test_an_address_that_misses_the_controller_never_reaches_it(site):
    declare(site, slurm={"SlurmctldAddr": "n1"})
    seen = []
    site.meanwhile = lambda: seen.append(site.slurm.text)
    outcome = site.apply()
    assert outcome["exit_code"] == 1 and "SlurmctldAddr=n1 does not answer on port 6817" in said(outcome, "errors")
    assert seen and not any("SlurmctldAddr" in text for text in seen)
    declare(site, slurm={"SlurmctldAddr": "ctl"})
    assert verdict(site.apply())[0] and "SlurmctldAddr=ctl" in site.slurm.text


@pytest.mark.parametrize(
    ("default", "lacks"), [({"cpus_per_gpu": 17}, "17 CPUs"), ({"memory_per_gpu": "2G"}, "2048 MB")]
)
def test_a_default_for_each_gpu_that_no_node_has_is_an_error_while_the_gpus_are_taken(site, default, lacks):
    def queue(**more):
        nodes = [{"names": "n[1-2]", "memory": "1G", "slurm": {"Gres": "gpu:2"}}]
        site.write({"nodes": nodes, "queues": [{"name": "a", "nodes": "n[1-2]"} | more, {"name": "b", "nodes": "n3"}]})

    queue(cpus_per_gpu=16, memory_per_gpu="1G")
    assert site.apply()["exit_code"] == 0
    fill(site)
    queue(**default)
    outcome = site.apply()
    assert "the queue a would refuse a job for one GPU, as none of its GPU nodes has" in said(outcome, "errors")
    assert lacks in said(outcome, "errors") and (outcome["exit_code"], steps(outcome)) == (1, [])


def test_no_node_gets_ahead_of_the_controller_with_a_setting_that_both_must_share(site):
    declare(site, slurm={"LaunchParameters": "disable_send_gids"})
    site.apply()
    job = site.slurm.submit("a")
    declare(site)
    assert [item["target"] for item in site.apply()["pending"]] == ["LaunchParameters"]
    site.slurm.finish(job)
    at_each_test, site.tested = {0: set()}, []
    site.meanwhile = lambda: at_each_test.setdefault(len(site.tested), holders(site, "disable_send_gids", CONF))
    assert verdict(site.apply())[0]
    assert len(at_each_test) > 1 and not any(at_each_test.values())


@pytest.mark.parametrize(
    ("setting", "is_fewer"),
    [
        ({"MaxJobCount": 2}, True),
        ({"MaxJobId": 2}, True),
        ({"FirstJobId": 67_043_327}, True),
        ({"MaxJobId": 10**6}, False),
    ],
)
def test_a_full_table_of_jobs_is_the_fault_of_a_change_that_makes_it_smaller(site, setting, is_fewer):
    declare(site, slurm=setting)
    site.apply()
    assert site.test_request["holds_fewer_jobs"] == is_fewer


@pytest.mark.parametrize(
    ("own", "common", "status"),
    [("CR_Core", "CR_Core_Memory", 1), ("CR_Socket_Memory", "CR_Core_Memory", 0), ("CR_Socket", "CR_Core", 0)],
)
def test_a_queue_has_to_count_memory_where_the_cluster_does(site, own, common, status):
    queues = [{"name": "a", "nodes": "n[1-2]"}, {"name": "b", "nodes": "n3", "slurm": {"SelectTypeParameters": own}}]
    site.write({"queues": queues, "slurm": {"SelectTypeParameters": common}})
    outcome = site.apply()
    assert outcome["exit_code"] == status
    assert ("the queue b would refuse every step" in said(outcome, "errors")) == bool(status)


def test_a_controller_whose_slurmd_cannot_start_can_stop_being_a_node(site):
    declare(site, nodes="ctl,n[1-2]")
    site.apply()
    converge = site.converge

    def failing(host, request):
        if host == "ctl" and request.get("slurmd") == "restart":
            raise HostFailure("slurmd stopped: fatal: can't stat gres.conf file")
        return converge(host, request)

    site.converge, site.hosts["ctl"].units["slurmd"]["active"] = failing, False
    declare(site)
    assert site.apply()["errors"] == []
    assert "ctl" not in site.slurm.config.nodes and site.slurm.drained == {}


@pytest.fixture
def full_kind(bare):
    """The job that fills n3, which is a kind of its own."""
    bare.hosts["n3"].hardware["cores_per_socket"] = 4
    declare(bare, "true")
    assert bare.apply()["exit_code"] == 0
    return bare.slurm.submit("b")


def only_on_n3(text):
    return {"files": [{"path": "/etc/own", "content": text, "hosts": "n3"}, {"path": "/etc/all", "content": "1"}]}


@pytest.mark.parametrize(
    "change", [{"prolog": "echo"}, {"slurm": {"KillWait": 20}}, {"prolog": "echo", "slurm": {"KillWait": 20}}]
)
def test_a_full_kind_of_node_stays_unproved_until_it_has_room(bare, full_kind, change):
    declare(bare, **{"prolog": "true"} | change)
    assert verdict(bare.plan())[1].endswith("run test jobs. None can run on n3, where no node has room.")
    proved, line = verdict(bare.apply())
    assert proved is False and line.startswith("Not proved on n3, where no node has room. Elsewhere, test jobs ran")
    assert verdict(bare.apply()) == (False, "Not proved on n3, where no node has room. A later apply tries again.")
    assert ("control", "ctl") not in bare.calls
    bare.slurm.finish(full_kind)
    bare.tested = []
    assert verdict(bare.apply())[0] and bare.tested == ["n3"] and not is_unproved(bare)


def test_a_change_that_breaks_only_a_full_kind_is_taken_back_once_that_has_room(bare, full_kind):
    declare(bare, "true", **only_on_n3(BREAKS_JOBS))
    assert bare.apply()["exit_code"] == 0 and holders(bare, BREAKS_JOBS, "/etc/own") == {"n3"}
    bare.slurm.finish(full_kind)
    assert "on n3 failed" in said(bare.apply(), "errors")
    assert holders(bare, BREAKS_JOBS, "/etc/own") == set() and bare.slurm.drained == {} and not is_unproved(bare)


def test_a_full_kind_stays_unproved_through_a_change_to_other_nodes(bare, full_kind):
    declare(bare, "echo")
    bare.apply()
    declare(bare, "echo", files=[{"path": "/etc/own", "content": "1", "hosts": "n1"}])
    assert verdict(bare.apply())[1].startswith("Not proved on n3, where no node has room. Elsewhere")


def test_a_full_kind_stays_unproved_through_a_change_that_is_put_back(bare, full_kind):
    declare(bare, "echo")
    bare.apply()
    declare(bare, BREAKS_JOBS)
    assert bare.apply()["exit_code"] == 1
    declare(bare, "echo")
    assert verdict(bare.apply())[1].startswith("Not proved on n3")
    declare(bare, BREAKS_JOBS)
    assert "try the change on n1 first" in verdict(bare.plan())[1]
    declare(bare, "echo")
    bare.slurm.finish(full_kind)
    assert verdict(bare.apply())[0] and not is_unproved(bare)


def test_the_next_change_proves_a_kind_that_was_full(bare, full_kind):
    bare.slurm.take_out("n2", "fan")
    declare(bare, "echo")
    bare.apply()
    bare.slurm.finish(full_kind)
    declare(bare, "echo again")
    assert verdict(bare.apply())[0] and not is_unproved(bare)


def test_a_full_kind_does_not_make_a_failure_take_back_older_changes(bare, full_kind):
    for text in ("echo first", "echo second"):
        declare(bare, text)
        bare.apply()
    bare.hosts["n1"].write("/etc/broken", BREAKS_JOBS.encode())
    declare(bare, "echo third")
    assert "jobs still fail" in said(bare.apply(), "errors")
    assert holders(bare, "echo second") == {"n1", "n2", "n3"}


@pytest.mark.parametrize("then", [{}, {"slurm": {"KillWait": 20}}])
def test_a_proved_node_that_its_epilog_drains_is_not_resumed_for_a_full_kind(bare, full_kind, then):
    declare(bare, "echo")
    bare.apply()
    bare.slurm.take_out("n2", "Epilog error", by="slurm")
    declare(bare, "echo", **then)
    assert bare.apply()["exit_code"] == 0 and bare.slurm.drained == {"n2": "Epilog error"}


def test_a_node_of_a_full_kind_that_the_change_drained_returns_once_it_is_mended(bare, full_kind):
    declare(bare, "true", **only_on_n3(BREAKS_JOBS))
    bare.apply()
    bare.slurm.finish(full_kind)
    bare.slurm.take_out("n3", "Prolog error", by="slurm")
    declare(bare, "true", **only_on_n3("mended"))
    assert verdict(bare.apply())[0] and bare.slurm.drained == {} and not is_unproved(bare)
