"""A change waits for the pending jobs that it would strand, and for the reservations that it would purge."""

import re


def test_each_part_waits_for_the_job_that_needs_it(site):
    queues = [{"name": "a", "nodes": "n[1-2]", "max_time": "4h"}, {"name": "b", "nodes": "n2"}]
    with site.editing() as config:
        config["queues"] = queues
        config["nodes"] = [{"names": "n1", "features": "fast", "gres": {"name": "fpga", "count": "2"}}]
        config["slurm"]["Licenses"] = "solver:2,course:1"
    site.apply()
    site.controller.check_output(
        "scontrol create reservation ReservationName=course Licenses=course:1 Flags=LICENSE_ONLY Users=ada "
        "StartTime=now+7days Duration=60"
    )

    def held(*options):
        return site.submit("true", "--hold", "-p", "a", "--time=5", *options)

    long, wide, solver = held("--time=2:00:00", "--array=1-3"), held("--nodes=2"), held("--licenses=solver:2")
    fast, fpga = held("--constraint=fast"), held("--gres=fpga:2")
    small = held("--account=x|\n99|y")
    running = site.start_blocked("-p", "a", "--nodelist=n2", "--mem=50")
    with site.editing() as config:
        config["queues"][0] |= {"nodes": "n1", "max_time": "1h"}
        del config["nodes"], config["slurm"]["Licenses"]
    waiting = site.plan()["pending"]
    assert sorted((item["target"], sorted(item["jobs"])) for item in waiting) == [
        ("Licenses", []),
        ("Licenses", [solver]),
        ("a", [f"{long}_[1-3]"]),
        ("n1", sorted([fast, fpga])),
        ("n2", [wide]),
    ]
    site.apply()
    assert "drain" not in site.node_state("n1") + site.node_state("n2")

    site.finish(running)
    site.controller.check_output(f"scontrol release {long},{wide},{solver},{fast},{fpga}")
    for job in (f"{long}_3", wide, solver, fast, fpga):
        site.await_state(job, "COMPLETED")
    site.await_no_jobs("--states=RUNNING,COMPLETING")
    site.apply()
    shown = site.controller.check_output("scontrol show partition a")
    assert "MaxTime=01:00:00" in shown and re.search(r" Nodes=n1\s", shown)
    assert "ReservationName=course" in site.controller.check_output("scontrol show reservation")
    site.controller.check_output(f"scontrol delete ReservationName=course && scancel {small}")


def test_a_node_that_leaves_a_queue_keeps_its_job_and_its_other_queue(site):
    site.add_queue("b", "n2")
    site.apply()
    job = site.start_blocked("-p", "a", "--nodelist=n2", "--mem=50")
    with site.editing() as config:
        config["queues"][0]["nodes"] = "n1"
    site.apply()
    assert site.controller.check_output("sinfo -h -p a -o %N") == "n1"
    assert "drain" not in site.node_state("n2")
    assert site.controller.check_output(f"runuser -u ada -- srun --chdir=/ --overlap --jobid={job} hostname") == "n2"
    site.finish(job)
    site.await_state(site.submit("true", "-p", "b"), "COMPLETED")


def test_a_running_job_starts_steps_after_more_memory_is_allowed(site):
    job = site.start_blocked("--nodelist=n1", "--mem=50")
    with site.editing() as config:
        config["cgroup"] = {"AllowedRAMSpace": "150"}
    site.apply()
    assert site.controller.check_output(f"runuser -u ada -- srun --chdir=/ --overlap --jobid={job} hostname") == "n1"
    site.finish(job)
