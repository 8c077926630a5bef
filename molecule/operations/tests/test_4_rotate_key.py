import json
import subprocess

from tests.support.site import BIN, UNTIL_RELEASED, eventually, own_environment

NODES = ("n1", "n2")
HOSTS = ("ctl", *NODES)


def keys(site):
    return {site.host(name).file("/etc/munge/munge.key").sha256sum for name in HOSTS}


def test_a_new_key_reaches_every_host_under_running_jobs(site):
    step = f"touch /var/tmp/started-$SLURM_JOB_ID; {UNTIL_RELEASED}"
    running = site.submit(f"srun sh -c '{step}' && srun hostname", "--nodes=2", "--no-requeue")
    pending = site.submit("true", f"--dependency=afterok:{running}")
    site.await_state(running, "RUNNING")
    # A job counts as running before its srun has begun, and that needs the controller which the rotation stops.
    eventually(lambda: all(site.host(node).file(f"/var/tmp/started-{running}").exists for node in NODES), "its step")
    (old,) = keys(site)

    site.muster("rotate-key")

    (new,) = keys(site)
    assert new != old
    assert site.controller.service("slurmrestd").is_running
    site.finish(running)
    site.await_state(pending, "COMPLETED")
    eventually(lambda: "COMPLETED" in site.controller.run("sacct -nX -o state -j %s", pending).stdout, "accounting")


def test_apply_finishes_a_rotation_that_was_killed_and_status_fails_meanwhile(site):
    job = site.start_blocked("--nodes=2", "--no-requeue")
    (old,) = keys(site)
    # n1's munged does not stop until it is let, so the run is caught in the middle of its switch.
    n1, hold = site.host("n1"), "/run/systemd/system/munge.service.d"
    unit = "[Service]\nExecStop=+/bin/sh -c 'touch /run/stopping; until [ -e /run/go-on ]; do sleep 0.2; done'\n"
    n1.check_output(f"mkdir {hold} && echo %s >{hold}/hold.conf && systemctl daemon-reload", unit)
    with subprocess.Popen([BIN / "muster", "rotate-key", site.path, "--lab"], env=own_environment()) as rotation:
        eventually(lambda: n1.file("/run/stopping").exists, "the switch reaching n1")
        rotation.kill()
    n1.check_output("touch /run/go-on")

    status = site.muster("status", "--json", expect=1)
    assert json.loads(status.stdout)["clusters"] == [] and "ctl: slurmctld is not running" in status.stderr

    site.apply()
    (new,) = keys(site)
    assert new != old
    site.finish(job)
