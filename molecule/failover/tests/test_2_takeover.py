from tests.support.site import eventually

BOTH_UP = ["Slurmctld(primary) at ctl1 is UP", "Slurmctld(backup) at ctl2 is UP"]


def test_the_backup_takes_over_every_job_completes_and_apply_gives_control_back(site):
    primary, backup = site.host("ctl1"), site.host("ctl2")
    assert primary.check_output("scontrol ping").splitlines() == BOTH_UP
    first, second = site.submit_blocked(), site.submit_blocked()
    waiting = site.submit("srun hostname", f"--dependency=afterok:{first}", "--job-name=last-before")
    for job in (first, second):
        site.await_state(job, "RUNNING")
    saved = "/var/lib/muster-lab/shared/slurmctld-north/job_state"
    eventually(lambda: backup.run(f"grep -q last-before {saved}").succeeded, "the state being saved")

    primary.check_output("systemctl kill --signal=KILL slurmctld")
    site.release(first)
    site.await_state(first, "COMPLETED")
    site.await_state(waiting, "COMPLETED")
    held = site.submit("true", "--hold")
    assert not primary.service("slurmctld").is_running

    with site.editing() as config:
        config["queues"].append({"name": "extra", "nodes": "ctl2"})
    assert "take-over" in site.apply("--cluster", "north").output
    assert primary.check_output("scontrol ping").splitlines() == BOTH_UP
    assert (site.job(second), site.job(held), site.queues()["extra"]) == ("RUNNING", "PENDING", "up")
    assert site.slurm_files("ctl2") == site.slurm_files("ctl1")
    site.release(second)
    site.await_state(second, "COMPLETED")
