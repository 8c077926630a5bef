"""ReconfigFlags lets a live queue beat the file. The file's changes still arrive, and the admin's stay."""


def test_a_queue_follows_the_file_under_keep_part_info(site):
    def shown(name):
        return set(site.controller.check_output(f"scontrol show partition {name}").split())

    options = {"MaxNodes": "1", "DenyAccounts": "guests", "Hidden": "YES", "PriorityTier": "5", "DefMemPerNode": "60"}
    with site.editing() as config:
        config["slurm"]["ReconfigFlags"] = "KeepPartInfo"
        config["queues"].append({"name": "b", "nodes": "n[1-2]"})
    site.apply()
    job = site.start_blocked("-p", "a", "--nodelist=n1")
    site.controller.check_output("scontrol update PartitionName=b GraceTime=77")
    plain = shown("b")

    with site.editing() as config:
        config["queues"][1] |= {"nodes": "n2", "max_time": "2h", "default_time": "1h", "slurm": options}
    site.apply()
    wanted = {"Nodes=n2", "MaxTime=02:00:00", "DefaultTime=01:00:00", "GraceTime=77", *map("=".join, options.items())}
    assert wanted <= shown("b")

    with site.editing() as config:
        config["queues"][1] = {"name": "b", "nodes": "n[1-2]"}
    site.apply()
    assert plain - shown("b") == {"DefaultTime=NONE"}
    site.await_state(site.submit("srun true", "-p", "b"), "COMPLETED")

    with site.editing() as config:
        config["queues"] = [{"name": "a", "nodes": "n1"}]
    site.apply("--allow-mass-removal")
    assert site.controller.check_output("sinfo --noheader --all --format='%R %N'") == "a n1"
    site.finish(job)
