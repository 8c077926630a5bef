"""Exit 0 means that a job ran, and a change under which none runs is taken back."""

import pytest

from tests.support.site import UNTIL_RELEASED, eventually

HOOKS = "/usr/local/lib/muster/jobs"
NODES = ("n1", "n2")


def last_line(done):
    return done.stdout.splitlines()[-1]


def assert_works(site):
    assert site.controller.check_output("sinfo -h -N -t drain,down,fail") == ""
    assert site.controller.check_output("scontrol show reservation") == "No reservations in the system"
    login = site.host("lg")
    assert sorted(login.check_output("runuser -u ada -- srun -N2 --mem=50 -D /tmp hostname").split()) == list(NODES)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"MpiDefault": "pmix_v3"}, "mpi_pmix_v3.so"),
        ({"TaskProlog": "/opt/absent"}, "TaskProlog names /opt/absent, which does not exist"),
        ({"JobCompType": "jobcomp/nonesuch"}, "jobcomp_nonesuch.so"),
        ({"SlurmctldAddr": "n1"}, "SlurmctldAddr=n1 is no address of this host"),
        ({"CliFilterPlugins": "lua"}, "the test job on n2 failed"),
        ({"TaskProlog": "/bin/false"}, "the test job on n2 failed"),
        ({"PrologSlurmctld": "/bin/false"}, "the test job on n2 failed"),
    ],
)
def test_a_setting_under_which_no_job_runs_is_taken_back(site, setting, cause):
    good, job = site.slurm_files("ctl"), site.start_blocked("--nodelist=n1", "--mem=50")
    with site.editing() as config:
        config["slurm"] |= setting
    done = site.apply(expect=1)
    assert cause in done.stderr
    assert "was put back. After that, test jobs ran" in last_line(done)
    assert [site.slurm_files(host) for host in ("ctl", "lg", *NODES)] == [good] * 4
    site.finish(job)
    assert_works(site)


def test_a_prolog_that_fails_is_caught_on_one_node_and_all_else_is_put_back(site):
    site.path.with_name("hook").write_text("#!/bin/sh\necho ran >> /var/tmp/hook\nexit 1\n")
    site.path.with_name("motd").write_text("new\n")
    motd = site.host("lg").file("/etc/motd").content
    with site.editing() as config:
        config["prolog"] = "hook"
        config["files"] = [{"path": "/etc/motd", "source": "motd"}]
    done = site.apply(expect=1)
    assert "Prolog error" in done.stderr
    assert [site.host(node).file("/var/tmp/hook").exists for node in NODES] == [True, False]
    assert not site.host("n1").file(f"{HOOKS}/prolog").exists
    assert [site.host(host).file("/etc/motd").content for host in ("ctl", "lg", *NODES)] == [motd] * 4
    assert_works(site)


def test_a_new_queue_whose_own_prolog_fails_is_taken_back(site):
    site.path.with_name("hook").write_text("#!/bin/sh\nexit 1\n")
    with site.editing() as config:
        config["queues"].append({"name": "own", "nodes": "n2", "prolog": "hook"})
    assert "the test job on n2 failed: in own, " in site.apply(expect=1).stderr
    assert site.queues() == {"a": "up"}
    assert_works(site)


def test_a_queue_whose_defaults_fit_no_node_is_taken_back(site):
    with site.editing() as config:
        config["queues"].append({"name": "huge", "nodes": "n1", "slurm": {"DefMemPerNode": 10**8}})
    assert "no node of the queue huge can run a job" in site.apply(expect=1).stderr
    assert site.queues() == {"a": "up"}


def test_root_stands_in_for_a_test_user_who_does_not_exist(site):
    with site.editing() as config:
        config["test_jobs"] = {"user": "absent"}
        config["slurm"]["KillWait"] = 32
    done = site.apply()
    assert "there is no user absent" in done.stdout and last_line(done).startswith("Proved: test jobs ran as root")


@pytest.mark.parametrize("start", ["now+7days", "now+30seconds"])
def test_a_queue_is_added_on_a_node_that_will_be_reserved(site, start):
    window = f"reservationname=window starttime={start} duration=1-0 users=ada nodes=n1"
    site.controller.check_output(f"scontrol create reservation {window}")
    with site.editing() as config:
        config["queues"].append({"name": "new", "nodes": "n1"})
    try:
        site.apply()
    finally:
        site.controller.check_output("scontrol delete reservationname=window")
    assert site.queues() == {"a": "up", "new": "up"}


def test_a_change_is_proved_from_the_login_host_and_a_new_error_is_shown(site):
    user = "nobody" if site.controller.check_output("sinfo --version").split()[-1] < "25.11" else "daemon"
    left_over = site.submit("true", "--hold", "--job-name=muster-test", user=user)
    with site.editing() as config:
        config["slurm"]["SchedulerParameters"] = "bf_interval=-7"
    done = site.apply()
    assert last_line(done) == f"Proved: test jobs ran as {user} from lg, through sbatch and srun, on n1."
    assert "ctl: slurmctld logged a new error: Invalid SchedulerParameters bf_interval" in done.stdout
    assert site.job(left_over) == "CANCELLED"


def test_a_kind_of_node_that_was_full_is_tested_by_the_next_apply(site):
    site.path.with_name("own").write_text("#!/bin/sh\n")
    with site.editing() as config:
        config["queues"] = [{"name": "a", "nodes": "n[1-2]"}, {"name": "b", "nodes": "n2", "prolog": "own"}]
    site.apply()
    job = site.start_blocked("-p", "a", "--nodelist=n2", "--exclusive")
    site.path.with_name("hook").write_text('#!/bin/sh\n[ "$SLURMD_NODENAME" != n2 ]\n')
    with site.editing() as config:
        config["prolog"] = "hook"
    assert last_line(site.apply()).startswith("Not proved on n2, where no node has room. Elsewhere, test jobs ran")
    site.finish(job)
    assert "the test job on n2 failed" in site.apply(expect=1).stderr
    assert_works(site)


def test_a_full_cluster_is_not_proved_and_the_next_apply_finds_the_failing_epilog(site):
    jobs = [site.start_blocked(f"--nodelist={node}", "--exclusive") for node in NODES]
    site.path.with_name("hook").write_text("#!/bin/sh\nexit 1\n")
    with site.editing() as config:
        config["epilog"] = "hook"
    assert last_line(site.apply()).startswith("Not proved: no test job could run on n1 (it is full)")
    site.finish(*jobs)
    for node in NODES:
        site.await_node(node, "drained Epilog error")
    assert "Epilog error" in site.apply(expect=1).stderr
    assert_works(site)


@pytest.mark.parametrize("limit", [{"MaxJobCount": 1}, {"MaxJobId": 2}])
def test_a_limit_on_jobs_that_the_ended_ones_already_exceed_is_taken_back(site, limit):
    assert_works(site)
    site.await_no_jobs()
    with site.editing() as config:
        config["slurm"] |= limit
    assert "more than MaxJobCount" in site.apply(expect=1).stderr
    assert_works(site)


def test_a_node_that_missed_a_hook_goes_back_to_files_under_which_its_job_runs(site):
    with site.editing() as config:
        config["queues"] = [{"name": "a", "nodes": "n1"}, {"name": "b", "nodes": "n2"}]
    site.apply()
    job = site.start_blocked("-p", "b")
    with site.editing() as config:
        leaving = config["queues"].pop()
        config["environment"] = {"MISSED": "yes"}
    site.apply()
    own = site.slurm_files("n2")
    with site.editing() as config:
        config["queues"].append(leaving)
        config["slurm"]["PrologSlurmctld"] = "/bin/false"
    site.apply(expect=1)
    assert site.controller.check_output(f"runuser -u ada -- srun --chdir=/ --overlap --jobid={job} hostname") == "n2"
    assert site.slurm_files("n2") == own != site.slurm_files("n1")
    site.finish(job)


def test_a_running_job_meets_no_prolog_after_its_slurmd_crashed(site):
    """A slurmd that was killed has forgotten its jobs, and runs the prolog again at their next step."""
    site.path.with_name("hook").write_text("#!/bin/sh\nmkdir /var/tmp/once-$SLURM_JOB_ID\n")
    with site.editing() as config:
        config["prolog"] = "hook"
    site.apply()
    node, job = site.host("n1"), site.submit(f"{UNTIL_RELEASED}; srun true", "--nodelist=n1", "--no-requeue")
    eventually(lambda: " batch " in node.run(f"scontrol listpids {job}").stdout, "the job's script")
    node.check_output("systemctl kill --kill-whom=main -s KILL slurmd; systemctl restart slurmd")
    site.finish(job)
    assert node.file(f"/var/tmp/once-{job}").exists


def test_files_that_slurmd_cannot_start_on_are_taken_back_though_it_runs_on(site):
    good = site.slurm_files("n2")
    with site.editing() as config:
        config["nodes"] = [{"names": "n2", "gres_conf": [{"Name": "gpu", "File": "/dev/absent"}]}]
    assert "/dev/absent" in site.apply(expect=1).stderr
    assert site.slurm_files("n2") == good
    assert_works(site)


def test_the_two_test_jobs_preempt_nobody_where_there_is_room_for_only_one(site):
    site.path.with_name("hook").write_text("#!/bin/sh\nsleep 3\n")
    with site.editing() as config:
        config["queues"] = [{"name": "a", "nodes": "n[1-2]"}, {"name": "spare", "nodes": "n[1-2]", "preemptible": True}]
    site.apply()
    memory = int(site.controller.check_output("sinfo -h -n n1 -p a -o %m"))
    jobs = [site.start_blocked("-p", "spare", f"--nodelist={node}", f"--mem={memory - 150}") for node in NODES]
    with site.editing() as config:
        config["queues"][0]["prolog"] = "hook"
    assert "through sbatch and srun" in last_line(site.apply())
    for job in jobs:
        assert "Restarts=0" in site.controller.check_output(f"scontrol show job {job}")
    site.finish(*jobs)
