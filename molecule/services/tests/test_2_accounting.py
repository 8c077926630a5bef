"""The tests build on each other."""

import pytest

from tests.support.site import eventually

DBD_CONF = "/etc/slurm/slurmdbd.conf"
ACCOUNTING = {
    "database": {"password": {"env": "DB_PASSWORD"}},
    "user_limits": {"gpus": 2},
    "qos": [
        {"name": "deadline", "priority": 100, "max_time": "36h", "user_limits": {"gpus": 3}, "preempt": ["spare"]},
        {"name": "spare", "limits": {"jobs": 1, "memory": "1536M"}},
    ],
    "accounts": [
        {"name": "vision", "parent": "research", "users": ["ada"], "qos": ["normal", "deadline", "spare"]},
        {"name": "research", "description": "Research, et al.", "fairshare": 3, "limits": {"memory": "3G", "cpus": 12}},
        {"name": "teaching", "users": ["ada"], "groups": ["students"], "max_time": "2h", "user_limits": {"jobs": 5}},
    ],
    "users": [{"name": "ada", "admin": "operator", "fairshare": 7}],
}


@pytest.fixture(scope="module")
def jobs():
    return {}


def listed(site, *words):
    return site.controller.check_output(f"sacctmgr -nP list {' '.join(words)}").splitlines()


def members(site):
    return {row for row in listed(site, "association format=user,account") if not row.startswith(("|", "root|"))}


def is_refused(site, user, *options):
    return site.host("ctl", user).run(f"sbatch --test-only {' '.join(options)} --wrap true").failed


def history(site, jobs, fields):
    return site.controller.check_output(f"sacct -anPX -j {','.join(jobs)} -o {fields}").splitlines()


def await_records(site, *jobs):
    """slurmdbd hears of a job's end some seconds after squeue shows it."""
    eventually(lambda: history(site, jobs, "state") == ["COMPLETED"] * len(jobs), f"the records of {jobs}")


def submit_held(site, *options, user):
    return site.submit("true", "--hold", *options, user=user)


def run_held(site, *jobs):
    site.controller.check_output(f"scontrol release {','.join(jobs)}")
    site.finish(*jobs)


def test_without_accounting_nothing_calls_sacctmgr_or_points_at_slurmdbd(site):
    spy = "mv /usr/bin/sacctmgr /root/ && printf '#!/bin/sh\\ntouch /root/called\\n' >/usr/bin/sacctmgr"
    site.controller.check_output(f"{spy} && chmod +x /usr/bin/sacctmgr")
    try:
        site.apply()
    finally:
        site.controller.check_output("mv /root/sacctmgr /usr/bin/")
    assert not site.controller.file("/root/called").exists
    assert "AccountingStorage" not in site.controller.file("/etc/slurm/slurm.conf").content_string


def test_turning_it_on_keeps_every_job_and_shows_no_secret(site, jobs, secrets, assert_hidden):
    jobs["running"] = [site.submit_blocked("--gres=gpu:1"), site.submit_blocked(user="eve")]
    jobs["held"] = [submit_held(site, user=user) for user in ("ada", "eve")]
    jobs["held"].append(submit_held(site, "--account=Old-Grant", user="ada"))
    for job in jobs["running"]:
        site.await_state(job, "RUNNING")
    with site.editing() as config:
        config["accounting"] = ACCOUNTING
    output = site.playbook("site", "-vvv", "--diff").output
    assert_hidden(secrets["DB_PASSWORD"], output)
    assert_hidden(site.controller.file(DBD_CONF).content_string.partition("StoragePass=")[2], output)
    assert [site.job(job) for job in jobs["running"]] == ["RUNNING", "RUNNING"]
    assert is_refused(site, "eve")
    run_held(site, *jobs["held"])
    site.finish(*jobs["running"])


def test_a_user_with_no_account_is_refused(site):
    assert "Invalid account" in site.host("ctl", "bob").run("sbatch --wrap true").stderr
    assert not is_refused(site, "ada")


def test_the_password_works_and_is_only_in_slurmdbd_conf(site, secrets):
    password = secrets["DB_PASSWORD"]
    assert site.controller.run("MYSQL_PWD=%s mysql --user=slurm -e 'DO 1' slurm_acct_db", password).succeeded
    assert site.controller.file(DBD_CONF).mode == 0o600
    search = "grep -rlsF %s /etc /usr/local /var/log /var/lib/muster /run/muster /root/.ansible"
    assert site.controller.run(search, password.partition("\\")[0]).stdout.split() == [DBD_CONF]


def test_a_user_over_the_gpu_limit_waits_whatever_the_account(site, jobs):
    first, second = (site.submit_blocked("--gres=gpu:1", f"--account={name}") for name in ("vision", "teaching"))
    site.await_state(first, "RUNNING")
    site.await_state(second, "RUNNING")
    third = site.submit_blocked("--gres=gpu:1")
    eventually(lambda: site.job(third, "%r") == "QOSMaxGRESPerUser", "the limit")
    site.finish(first)
    site.await_state(third, "RUNNING")
    site.finish(second, third)
    jobs["charged"] = second


def test_a_qos_lifts_the_limit(site):
    site.finish(site.submit_blocked("--gres=gpu:3", "--qos=deadline"))


def test_sacct_shows_gpu_use(site, jobs):
    await_records(site, jobs["charged"])
    row = site.host("ctl", "ada").check_output(f"sacct -nPX -j {jobs['charged']} -o account,state,alloctres")
    assert row.startswith("teaching|COMPLETED|") and "gres/gpu=1" in row


def test_a_setting_that_slurmdbd_dies_of_is_taken_back(site):
    text, good = site.path.read_text(), site.controller.file(DBD_CONF).content
    with site.editing() as config:
        config["accounting"]["slurmdbd"] = {"PurgeJobAfter": "soon"}
    said = site.apply(expect=1).stderr
    site.path.write_text(text)
    assert 'Bad value "soon" for PurgeJobAfter' in said
    assert site.controller.file(DBD_CONF).content == good
    assert site.controller.check_output("sacctmgr --noheader list cluster")


def test_a_new_student_and_a_new_time_limit_leave_slurmdbd_alone(site):
    def slurmdbd():
        return site.controller.file(DBD_CONF).content, site.controller.check_output("pidof slurmdbd")

    before = slurmdbd()
    site.controller.check_output("usermod -aG students bob && useradd --gid students Max")
    site.controller.check_output("sacctmgr -i add account visitors && sacctmgr -i add user daemon account=visitors")
    with site.editing() as config:
        config["queues"][0]["max_time"] = "48h"
    site.apply()
    assert slurmdbd() == before
    assert members(site) == {"ada|vision", "ada|teaching", "bob|teaching", "Max|teaching", "daemon|visitors"}
    assert not is_refused(site, "bob")
    site.submit("true", "--test-only", user="Max")
    assert site.plan()["steps"] == []


def test_what_is_removed_takes_no_new_jobs_and_ends_none(site, jobs):
    jobs["running"] = [site.submit_blocked("--qos=spare")]
    jobs["held"] = [submit_held(site, "--qos=spare", user="ada"), submit_held(site, user="bob")]
    site.await_state(jobs["running"][0], "RUNNING")
    site.controller.check_output("gpasswd -d bob students")
    with site.editing() as config:
        config["accounting"] = {
            "database": ACCOUNTING["database"],
            "qos": [{"name": "deadline"}],
            "accounts": [{"name": "research"}, {"name": "teaching", "parent": "research", "users": ["ada"]}],
        }
    assert "ada in vision" in site.apply().output
    assert is_refused(site, "bob") and is_refused(site, "ada", "--account=vision")
    assert not is_refused(site, "ada")
    site.finish(*jobs["running"])
    run_held(site, *jobs["held"])


def test_it_is_deleted_once_idle_and_its_history_stays(site, jobs):
    await_records(site, *jobs["running"], *jobs["held"])
    site.apply()
    assert members(site) == {"ada|teaching", "daemon|visitors"}
    assert listed(site, "qos format=name,priority,maxwall,maxtrespu,preempt,flags") == [
        "normal|0||||",
        "deadline|0||||",
    ]
    assert listed(site, "association format=account,user,parentname,fairshare,grptres,grpjobs,maxwall")[2:-2] == [
        "research||root|1|||",
        "teaching||research|1|||",
        "teaching|ada||1|||",
    ]
    assert listed(site, "user ada format=defaultaccount,adminlevel") == ["teaching|None"]
    assert history(site, jobs["held"], "user,account,state") == ["ada|vision|COMPLETED", "bob|teaching|COMPLETED"]


def test_turning_it_off_keeps_jobs_and_data(site):
    data = site.controller.check_output("mysql -Ne 'SELECT @@datadir'")
    job = site.start_blocked("--gres=gpu:1")
    with site.editing() as config:
        del config["accounting"]
    site.apply()
    assert not site.controller.service("slurmdbd").is_running and not site.controller.service("mariadb").is_running
    assert not site.controller.file(DBD_CONF).exists
    assert site.controller.file(f"{data}/slurm_acct_db").is_directory
    assert not is_refused(site, "eve")
    site.finish(job)
