def test_a_test_file_with_the_same_name_and_controller_removes_nothing(site):
    site.add_queue("b", "n2")
    with site.editing() as config:
        config["users"].append({"name": "bob", "uid": "2002"})
    site.apply()
    job = site.start_blocked("-p", "b", user="bob")
    footprint = "cat /etc/shadow /etc/slurm/slurm.conf /var/lib/muster/*.json | cksum"
    before = {host: site.host(host).check_output(footprint) for host in ("ctl", "lg", "n1", "n2")}

    with site.editing() as config:
        config["queues"] = [{"name": "test", "nodes": "n[1-2]"}]
        del config["users"]
    said = site.apply(expect=1).stderr

    assert "the queues a, b (2 of 2); the users ada, bob (2 of 2)" in said and "--allow-mass-removal" in said
    assert {host: site.host(host).check_output(footprint) for host in before} == before
    assert site.queues() == {"a": "up", "b": "up"}
    site.await_state(
        site.host("lg", "ada").check_output("sbatch --parsable -o /dev/null -p a --wrap true"), "COMPLETED"
    )

    # Once it has been allowed, the run that finishes it needs no flag.
    site.apply("--allow-mass-removal")
    assert site.queues() == {"test": "up", "b": "drain"}
    site.finish(job)
    site.apply("--wait", "10m")
    assert site.queues() == {"test": "up"}
    assert site.plan()["steps"] == []
