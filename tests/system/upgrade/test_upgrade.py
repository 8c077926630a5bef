"""From Slurm 24.11 to Debian testing's, under jobs. Each test starts from where the last one ended."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from muster.lab.disk import SHARED
from tests.support.site import PATIENCE, eventually

HOSTS = ("ctl", "lg", "n1", "n2", "n3")
STEPS_UNTIL_RELEASED = 'until [ -e "/var/tmp/go-$SLURM_JOB_ID" ]; do srun true || exit; sleep 2; done'
STREAM = """until [ -e /var/tmp/stop ]; do
    sbatch --parsable --mem=50 --chdir=/tmp --output=/dev/null --wrap 'srun true' >>/var/tmp/ids ||
        echo >>/var/tmp/refused
    sleep 4
done"""
INSTALLING = "run/systemd/system/slurmctld.service.d/muster-upgrade.conf"
REBUILD = """cd "$0"; for old in *slurm*.deb; do
    dpkg-deb --raw-extract "$old" /var/tmp/deb
    sed -i -E 's/^(Version: .*)/\\1+lab1/; s/(slurm[a-z0-9-]* \\(= [^)]*)/\\1+lab1/g' /var/tmp/deb/DEBIAN/control
    dpkg-deb -Znone --build /var/tmp/deb "new-$old" >/dev/null
    { cat /var/tmp/deb/DEBIAN/control; echo "Filename: ./new-$old"; echo "Size: $(stat -c %s "new-$old")"
      echo "SHA256: $(sha256sum <"new-$old" | cut -d ' ' -f 1)"; echo; } >>Packages
    rm -r /var/tmp/deb
done; rm Packages.xz"""


def installed(site):
    return {host: site.host(host).check_output("dpkg-query -Wf '${Version}' slurm-client") for host in HOSTS}


def running(site, daemon):
    program, key = ("scontrol", "SLURM_VERSION") if daemon == "slurmctld" else ("sacctmgr", "SLURMDBD_VERSION")
    return site.controller.check_output(f"{program} show config | grep ^{key}").split()[-1]


def ask_for(site, slurm):
    with site.editing() as config:
        config["packages"] = {"slurm": slurm}


def runs_a_job(site):
    assert site.host("lg", "ada").check_output("srun --mem=50 --chdir=/ echo ran") == "ran"


def kill_at(site, host, path, agent_too):
    """Once the path has appeared. `agent_too` also ends what the run had started on that host."""
    root = Path(f"/proc/{(site.lab.state_dir / 'hosts' / host / 'init.pid').read_text().strip()}/root")
    deadline, was_absent = time.monotonic() + PATIENCE, False
    with site.started("apply") as run:
        while not (any(root.glob(path)) and was_absent):
            was_absent |= not any(root.glob(path))
            assert run.poll() is None, f"apply ended before {path} appeared:\n{run.stderr.read()}"
            assert time.monotonic() < deadline
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGKILL)
        if agent_too:
            site.lab.run(host, ["sh", "-c", "kill -KILL $(pgrep -f '^/usr/bin/python3 -I -S -c')"])


@pytest.fixture(scope="module")
def jobs(site):
    """One that keeps starting steps on n3, one that waits for it, a held one, and a stream of short ones."""
    stepping = site.submit(STEPS_UNTIL_RELEASED, "--nodelist=n3", "--mem=50", "--no-requeue")
    site.await_state(stepping, "RUNNING")
    site.lab.run("lg", ["systemd-run", "--unit=stream", "--uid=ada", "sh", "-c", STREAM.replace("$", "$$")], check=True)
    waiting, held = site.submit("true", f"--dependency=afterok:{stepping}"), site.submit("true", "--hold")
    return {"stepping": stepping, "waiting": waiting, "held": held}


@pytest.fixture(autouse=True)
def no_job_fails(site, jobs):
    yield
    assert site.controller.check_output("squeue -h -u ada -t FAILED,NODE_FAIL,CANCELLED,TIMEOUT") == ""


def test_a_database_that_cannot_be_converted_stops_it_before_anything_is_upgraded(site, newest):
    def shift_schema(by):
        site.controller.check_output(
            "mysql slurm_acct_db -e %s", f"UPDATE convert_version_table SET version=version{by}"
        )

    before = installed(site)
    ask_for(site, newest)
    shift_schema("-10")
    said = site.apply(expect=1).stderr
    shift_schema("+10")
    assert "the rehearsal on a copy of the accounting database failed" in said and "Nothing was upgraded" in said
    assert installed(site) == before and running(site, "slurmdbd").startswith("24.11")
    assert "rehearsal" not in site.controller.check_output("mysql -e 'SHOW DATABASES; SELECT db FROM mysql.db'")
    runs_a_job(site)


@pytest.mark.parametrize(
    "path",
    [
        "var/lib/muster/upgrade/*/*.deb",
        "var/lib/muster/backups/.making",
        "run/muster-rehearsal/pid",
    ],
)
def test_it_is_killed_before_any_daemon_is_touched(site, path):
    kill_at(site, "ctl", path, agent_too=True)
    assert running(site, "slurmdbd").startswith("24.11")
    runs_a_job(site)


def apply_while_blocking(site, daemon):
    """Only its new release fails to start."""
    blocker = f"/etc/systemd/system/{daemon}.service.d/test.conf"
    site.controller.check_output("mkdir -p %s", os.path.dirname(blocker))
    site.upload("ctl", blocker, f"[Service]\nRestart=no\nExecStartPre=/bin/sh -c '{daemon} -V | grep -q 24.11'\n")
    said = site.apply(expect=1).output
    site.controller.check_output("rm %s && systemctl daemon-reload", blocker)
    return said


def test_slurmdbd_fails_and_is_killed_while_the_old_controller_serves(site):
    before = site.controller.check_output("systemctl show -p MainPID slurmctld")
    said = apply_while_blocking(site, "slurmdbd")
    print(said)
    assert re.search(r"converting a copy of the accounting database, with [1-9]\d* jobs, took [\d.]+ s", said)
    assert "keeps the jobs' records until slurmdbd is back" in said
    runs_a_job(site)
    kill_at(site, "ctl", "run/slurmdbd", agent_too=True)
    runs_a_job(site)
    assert site.controller.check_output("systemctl show -p MainPID slurmctld") == before


def test_a_slurmctld_that_does_not_start_gives_way_to_the_old_one(site, newest):
    assert "The old slurmctld is running again" in apply_while_blocking(site, "slurmctld")
    assert [running(site, "slurmdbd")[:5], running(site, "slurmctld")[:5]] == [newest["version"], "24.11"]
    runs_a_job(site)
    ask_for(site, {})
    assert "from an upgrade that was not finished" in site.apply().stdout
    ask_for(site, newest)


@pytest.mark.parametrize("path", ["etc/systemd/system/slurmctld.service.d/muster-preview.conf", INSTALLING])
def test_it_is_killed_while_the_controller_moves(site, newest, path):
    kill_at(site, "ctl", path, agent_too=False)
    runs_a_job(site)
    assert running(site, "slurmctld").startswith(newest["version"])


def test_it_is_killed_on_the_first_node_which_then_fails_its_test_and_stops_the_rest(site, newest):
    for node in ("n1", "n2"):
        site.host(node).check_output("touch /var/tmp/old-plugin")
    busy = site.start_blocked("--nodelist=n2", "--mem=50")
    kill_at(site, "n1", INSTALLING, agent_too=True)
    site.finish(busy)
    for _ in range(2):
        assert "n1 stays drained" in site.apply(expect=1).stderr
    new = [host for host, version in installed(site).items() if version.startswith(newest["version"])]
    assert new == ["ctl", "n1"] and site.node_state("n1").startswith("drain")
    runs_a_job(site)
    for node in ("n1", "n2"):
        site.host(node).check_output("rm /var/tmp/old-plugin")


def test_a_busy_node_waits_and_status_shows_who_runs_which(site, jobs, newest):
    eventually(lambda: "n3 is upgraded" in site.apply().stdout and installed(site)["n2"].startswith(newest["version"]))
    versions = {(item["daemon"], item["slurm"][:5]): item["hosts"] for item in site.status()["versions"]}
    new = newest["version"]
    assert versions == {("slurmctld", new): "ctl", ("slurmd", new): "n[1-2]", ("slurmd", "24.11"): "n3"}
    assert "mixed releases" in site.muster("status").stdout
    assert [site.job(job) for job in jobs.values()] == ["RUNNING", "PENDING", "PENDING"]


def test_it_is_killed_on_the_login_host_and_then_ends(site, jobs, newest):
    site.finish(jobs["stepping"])
    kill_at(site, "lg", INSTALLING, agent_too=False)
    site.apply("--wait", "5m")
    assert {version[:5] for version in installed(site).values()} == {newest["version"]}
    assert site.controller.run("ls /var/lib/muster/upgrade /etc/systemd/system/*/muster-preview.conf").stdout == ""
    assert site.plan()["steps"] == []


def test_a_maintenance_release_goes_the_same_way(site, newest):
    wanted = f"{installed(site)['ctl']}+lab1"
    ask_for(site, newest | {"version": wanted})
    assert f"a repository with {wanted}" in site.apply(expect=1).stderr
    site.lab.run("ctl", ["sh", "-ec", REBUILD, f"/{SHARED}/slurm"], check=True)
    assert site.apply("--wait", "5m").stdout.splitlines()[-1].startswith("Proved")
    assert set(installed(site).values()) == {wanted}


def test_every_job_has_completed_and_has_its_record(site, jobs):
    login = site.host("lg")
    login.check_output("touch /var/tmp/stop; while systemctl is-active -q stream; do sleep 0.5; done")
    site.controller.check_output("scontrol release %s", jobs["held"])
    site.await_no_jobs()
    expected = {f"{job}|COMPLETED" for job in (*login.file("/var/tmp/ids").content_string.split(), *jobs.values())}
    print(f"{len(expected)} jobs")
    assert not login.file("/var/tmp/refused").exists

    def missing():
        return expected - set(login.check_output("sacct -aXnP -S 2000-01-01 -o jobid,state").split())

    try:
        eventually(lambda: not missing(), timeout=120)
    finally:
        assert missing() == set()
