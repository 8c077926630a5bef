from tests.support.model_site import pending, said, steps


def test_a_queue_that_is_declared_again_comes_back(site):
    job = site.slurm.submit("b")
    site.declare(a="n[1-2]")
    assert pending(site.apply()) == {"b": [job.id]}
    assert (site.slurm.partitions["b"]["State"], site.slurm.drained) == ("DRAIN", {})
    site.declare(a="n[1-2]", b="n3")
    assert pending(site.apply()) == {}
    assert site.slurm.partitions["b"]["State"] == "UP"


def test_held_jobs_and_those_for_several_queues_are_in_the_way(site):
    jobs = [site.slurm.submit("b", held=True), site.slurm.submit("a", "b", held=True)]
    site.declare(a="n[1-2]")
    assert pending(site.apply()) == {"b": [job.id for job in jobs]}


def test_force_ends_only_the_jobs_that_have_no_other_queue(site):
    own, shared, other = site.slurm.submit("b"), site.slurm.submit("a", "b", held=True), site.slurm.submit("a")
    site.declare(a="n[1-2]")
    assert site.apply(force="b")["exit_code"] == 0
    assert [job.state for job in (own, shared, other)] == ["CANCELLED", "PENDING", "RUNNING"]
    assert list(site.slurm.partitions) == ["a"]


def test_forcing_or_moving_to_a_queue_that_does_not_exist_is_an_error(site):
    assert "there is no queue bb" in said(site.apply(force="bb"), "errors")
    assert "cannot move to c" in said(site.apply(move_jobs="b=c"), "errors")


def test_a_reservation_keeps_its_queue_and_its_nodes(site):
    site.slurm.reservations = [["course", "b", "n3"], ["repair", "", "n2"]]
    site.declare(a="n1")
    assert pending(site.apply()) == {"b": [], "n2": []}
    assert set(site.slurm.config.nodes) == {"n1", "n2", "n3"}


def test_a_job_that_arrives_after_the_plan_stops_the_deletion(site):
    site.declare(a="n[1-2]")
    site.meanwhile = lambda: site.slurm.active or site.slurm.submit("b")
    outcome = site.apply()
    assert (outcome["exit_code"], list(pending(outcome)), site.slurm.lost) == (0, ["b"], [])


def test_wait_finishes_the_removal_in_the_same_run(site):
    site.slurm.submit("b")
    site.declare(a="n[1-2]")
    outcome = site.apply(wait="1h")
    assert steps(outcome, "drain-queue", "delete-queue") == [("drain-queue", "b"), ("delete-queue", "b")]
    assert (outcome["exit_code"], pending(outcome)) == (0, {})


def test_nothing_is_deleted_while_the_controller_is_silent(site):
    job = site.slurm.submit("b")
    site.slurm.up = False
    site.declare(a="n[1-2]")
    assert steps(site.plan(), "delete-queue", "delete-node") == []
    assert pending(site.apply()) == {"b": [job.id]}
    assert job.state == "RUNNING"


def test_removing_most_queues_needs_consent_once(bare):
    bare.declare(**dict.fromkeys("abcde", "n1"))
    bare.apply()
    jobs = [bare.slurm.submit(queue, held=True) for queue in "cde"]
    bare.declare(a="n1", b="n1")
    assert "--allow-mass-removal" in said(bare.apply(), "refusals")
    assert bare.slurm.loads == []
    assert bare.apply(allow_mass_removal=True)["exit_code"] == 0
    bare.slurm.finish(*jobs)
    assert bare.apply()["exit_code"] == 0
    assert list(bare.slurm.partitions) == ["a", "b"]


def test_removing_most_nodes_needs_consent(bare):
    bare.declare(a="n[1-5]")
    bare.apply()
    bare.declare(a="n[1-2]")
    assert "the nodes n[3-5]" in said(bare.plan(), "refusals")
    bare.declare(a="n[1-3]")
    assert bare.plan()["refusals"] == []


def test_what_muster_did_not_make_is_refused_adopted_or_kept(site):
    site.slurm.partitions["byhand"] = {"Nodes": "n1", "State": "UP", "MaxTime": "01:00:00"}
    job = site.slurm.submit("byhand")
    plan = site.plan()
    assert "--adopt" in said(plan, "refusals")
    assert ("drain-queue", "byhand") in steps(plan)
    assert site.apply()["exit_code"] == 1
    assert {module for module, _ in site.calls} == {"observe"}

    site.declare({"reconcile": {"keep": "byhand"}}, a="n[1-2]", b="n3")
    assert site.apply()["exit_code"] == 0
    assert site.slurm.partitions["byhand"].items() >= {"State": "UP", "MaxTime": "01:00:00"}.items()

    site.declare(a="n[1-2]", b="n3")
    assert site.apply()["exit_code"] == 1
    assert pending(site.apply(adopt=True)) == {"byhand": [job.id]}
    site.slurm.finish(job)
    assert ("delete-queue", "byhand") in steps(site.apply())


def test_a_leaving_node_keeps_its_place_in_the_topology(bare):
    leaves = [{"name": "left", "nodes": "n1"}, {"name": "right", "nodes": "n2"}]
    bare.declare({"topology": {"switches": [*leaves, {"name": "top", "switches": "left,right"}]}}, a="n1", b="n[1-2]")
    bare.apply()
    bare.slurm.submit("b", held=True)
    bare.declare({"topology": {"switches": [leaves[0], {"name": "top", "switches": "left"}]}}, a="n1")
    bare.apply()
    assert bare.slurm.config.switches["top"].switches == ("left", "right")


def test_a_removed_user_is_locked_and_a_removed_file_undone(site, tmp_path):
    (tmp_path / "motd").write_text("hello\n")
    extras = {"users": [{"name": "ada"}], "files": [{"path": "/etc/motd", "source": "motd"}]}
    site.declare(extras, a="n[1-2]", b="n3")
    site.apply()
    site.declare(a="n[1-2]", b="n3")
    assert steps(site.apply()) == [("remove-file", "/etc/motd"), ("lock-user", "ada")]
    assert site.plan()["steps"] == []


def test_a_queues_default_memory_rises_only_once_its_nodes_have_it(site):
    def declare(cpus):
        site.declare({"nodes": [{"names": "n[1-2]", "cpus": cpus, "memory": "8G"}]}, a="n[1-2]", b="n3")
        site.apply()
        return site.slurm.config.partitions["a"].options["DefMemPerCPU"]

    assert declare(16) == "512"
    job = site.slurm.submit("a")
    assert declare(2) == "512"
    site.slurm.finish(job)
    assert declare(2) == "4096"


def test_a_login_host_keeps_its_slurmd_while_a_kept_queue_has_it_as_a_node(site):
    job = site.slurm.submit("b")
    site.declare({"login": "n3", "reconcile": {"keep": "b"}}, a="n[1-2]")
    assert ("stop", "slurmd") not in steps(site.plan())
    assert "n3 stays a node" in "".join(site.apply()["warnings"])
    site.slurm.finish(job)
    site.declare({"login": "n3"}, a="n[1-2]")
    assert ("stop", "slurmd") in steps(site.apply(adopt=True))
    assert "n3" not in site.slurm.config.nodes
