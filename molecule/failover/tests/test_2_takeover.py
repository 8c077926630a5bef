from tests.support.site import eventually

BOTH_UP = ["Slurmctld(primary) at ctl1 is UP", "Slurmctld(backup) at ctl2 is UP"]


def test_the_backup_takes_over_every_job_completes_and_apply_gives_control_back(site):
    primary, backup = site.host("ctl1"), site.host("ctl2")
    assert primary.check_output("scontrol ping").splitlines() == BOTH_UP
    first, second = site.submit_blocked(), site.submit_blocked()
    for job in (first, second):
        site.await_state(job, "RUNNING")
    # slurmctld saves up to five seconds late. A state that has this job also has the other two as running.
    waiting = site.submit("srun hostname", f"--dependency=afterok:{first}", "--job-name=last-before")
    saved = "/var/lib/muster-lab/shared/slurmctld-north/job_state"
    eventually(lambda: backup.run(f"grep -q last-before {saved}").succeeded, "the state being saved")

    primary.check_output("systemctl kill --signal=KILL slurmctld")
    site.finish(first)
    site.await_state(waiting, "COMPLETED")
    held = site.submit("true", "--hold")
    assert not primary.service("slurmctld").is_running

    site.add_queue("extra", "ctl2")
    assert "take-over" in site.apply("--cluster", "north").output
    assert primary.check_output("scontrol ping").splitlines() == BOTH_UP
    assert (site.job(second), site.job(held), site.queues()["extra"]) == ("RUNNING", "PENDING", "up")
    assert site.slurm_files("ctl2") == site.slurm_files("ctl1")
    site.finish(second)
