def test_a_node_that_an_unproved_epilog_drained_is_resumed_after_a_reconfigure(site):
    """That of Slurm 22.05 forgets who drained it."""
    site.apply()
    jobs = [site.start_blocked(f"--nodelist={node}", "--exclusive") for node in ("n1", "n2")]
    site.path.with_name("hook").write_text("#!/bin/sh\nexit 1\n")
    with site.editing() as config:
        config["epilog"] = "hook"
    assert "Not proved" in site.apply().stdout
    site.finish(*jobs)
    for node in ("n1", "n2"):
        site.await_node(node, "drained Epilog error")
    with site.editing() as config:
        del config["epilog"]
    assert "Proved: test jobs ran" in site.apply().stdout
    assert site.controller.check_output("sinfo -h -N -t drain") == ""


def test_the_batch_job_does_not_wait_for_the_schedulers_turn(site):
    with site.editing() as config:
        config["slurm"] = {"SchedulerParameters": "batch_sched_delay=600,sched_interval=600,bf_interval=600"}
    said = site.apply().stdout
    assert "Proved: test jobs ran" in said and "through sbatch and srun" in said
    assert "CANCELLED" not in said
