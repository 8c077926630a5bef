from tests.support.site import actions


def test_a_removed_queue_drains_and_then_leaves_no_trace(site):
    """The queue takes its only node with it."""
    with site.editing() as config:
        config["queues"] = [{"name": "a", "nodes": "n1"}, {"name": "old", "nodes": "n2"}]
    site.apply()
    running = site.start_blocked("-p", "old", "--exclusive")
    waiting = site.submit("true", "-p", "old", "--exclusive")

    with site.editing() as config:
        del config["queues"][1]
    said = site.apply().stdout
    assert f"jobs {waiting}, {running}" in said or f"jobs {running}, {waiting}" in said
    assert "not available" in site.host("login", "ada").run_expect([1], "sbatch -p old --wrap true").stderr
    plan = site.plan()
    assert plan["steps"] == []
    assert [(item["target"], set(item["jobs"])) for item in plan["pending"]] == [("old", {running, waiting})]

    site.finish(running)
    site.await_state(waiting, "COMPLETED")
    site.apply()
    assert site.queues() == {"a": "up"}
    assert site.controller.check_output("sinfo -a -h -o %N") == "n1"
    for host in ("ctl", "login", "n1"):
        assert "=old" not in site.slurm_files(host)
        assert "n2" not in site.slurm_files(host)
        assert "n[1-2]" not in site.slurm_files(host)


def test_a_job_submitted_to_two_queues_survives_the_removal_of_the_other(site):
    site.add_queue("b", "n[1-2]")
    site.apply()
    assert site.slurm_files("ctl").count("NodeName=") == 1
    job = site.start_blocked("-p", "a,b")
    assert site.job(job, "%P") == "a"

    with site.editing() as config:
        del config["queues"][1]
    site.apply()
    assert site.queues() == {"a": "up"}
    site.controller.check_output("scontrol reconfigure")
    site.finish(job)


def test_an_undeclared_queue_is_refused_until_it_is_adopted_and_its_job_can_move(site):
    site.controller.check_output("scontrol create PartitionName=byhand Nodes=n1")
    job = site.submit("true", "-p", "byhand", "--hold")
    site.add_queue("b", "n1")
    before = site.slurm_files("ctl")
    assert "--adopt" in site.apply(expect=1).stderr
    assert site.slurm_files("ctl") == before

    site.apply("--adopt", "--move-jobs", "byhand=b")
    assert site.queues() == {"a": "up", "b": "up"}
    assert site.job(job, "%T %P") == "PENDING b"

    with site.editing() as config:
        del config["queues"][1]
    site.apply("--force", "b")
    assert site.queues() == {"a": "up"}
    assert site.job(job) in ("CANCELLED", "")


def test_a_typo_in_a_range_fails_by_name_and_the_cluster_keeps_serving(site):
    with site.editing() as config:
        config["queues"][0]["nodes"] = "n[1,22]"
    assert "n22: cannot be reached" in site.apply(expect=1).stderr
    assert site.host("login", "ada").check_output("srun -N2 hostname | sort") == "n1\nn2"


def test_a_node_that_a_job_names_stays_until_the_wait_sees_that_job_end(site):
    site.await_no_jobs()
    job = site.submit_blocked("--nodelist=n2", "--hold")
    with site.editing() as config:
        config["queues"][0]["nodes"] = "n1"
    plan = site.plan()
    assert [(item["target"], item["jobs"]) for item in plan["pending"]] == [("n2", [job])]
    assert ("delete-node", "n2") not in actions(plan)
    assert "n2 is still pending" in site.apply("--wait", "1s", expect=1).stderr
    assert site.node_state("n2").startswith("drained muster:")

    site.controller.check_output("scontrol release %s", job)
    with site.started("apply", "--wait", "10m") as apply:
        site.await_state(job, "RUNNING")
        site.release(job)
        assert apply.wait(600) == 0
    assert site.controller.check_output("sinfo -a -h -o %N") == "n1"
    site.await_state(job, "COMPLETED")


def test_a_node_added_to_a_busy_cluster_is_reached_from_an_old_one(site):
    job = site.start_blocked("--nodelist=n1", "--mem=100")
    site.apply()
    assert site.host("n1", "ada").check_output("srun --nodelist=n2 hostname") == "n2"
    site.finish(job)
