def test_the_batch_job_does_not_wait_for_the_schedulers_turn(site):
    with site.editing() as config:
        config["slurm"] = {"SchedulerParameters": "batch_sched_delay=600,sched_interval=600,bf_interval=600"}
    said = site.apply().stdout
    assert "Proved: test jobs ran" in said and "through sbatch and srun" in said
    assert "CANCELLED" not in said
