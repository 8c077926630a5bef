import pytest

from muster.plan.observed import Answer
from muster.schedulers.managed.safety.needs import QUERY, read_details
from tests.support.model_site import pending, said, steps

FPGA = {"name": "fpga", "count": 2}
ROOM = {"slurm": {"MaxNodeCount": 16}}
WITH_A_SET = {"queue": {"node_sets": [{"name": "new"}]}} | ROOM
ONE_SWITCH = {"switches": [{"name": "all", "nodes": "n[1-3]"}]}
ISLANDS = {"switches": [{"name": "left", "nodes": "n1"}, {"name": "right", "nodes": "n[2-3]"}]}


def declare(site, queue=None, members="n[1-2]", **more):
    queues = [{"name": "a", "nodes": members} | (queue or {}), {"name": "b", "nodes": "n[2-3]"}]
    site.write({"queues": queues} | more)


def option(**options):
    return {"queue": {"slurm": options}}


def node(**keys):
    return {"nodes": [{"names": "n[1-2]"} | keys]}


GPUS = node(slurm={"Gres": "gpu:2"})


@pytest.mark.parametrize(
    ("first", "then", "asks", "target"),
    [
        ({}, {"queue": {"max_time": "1h"}}, {"TimeLimit": "2:00:00"}, "a"),
        ({}, {"members": "n1"}, {"NumNodes": 2, "NumCPUs": 2}, "n2"),
        ({}, {"members": "n2"}, {"NumCPUs": 17}, "n1"),
        ({}, {"members": "n1"} | WITH_A_SET, {"NumNodes": 2, "NumCPUs": 2}, "n2"),
        (WITH_A_SET, {"members": "n1"} | WITH_A_SET, {"NumNodes": 2, "NumCPUs": 2}, "n2"),
        (WITH_A_SET, ROOM, {"Feature": "new"}, "a"),
        (WITH_A_SET, ROOM | {"queue": {"node_sets": [{"name": "new", "feature": "x"}]}}, {"Feature": "new"}, "a"),
        (WITH_A_SET, WITH_A_SET | {"topology": ONE_SWITCH}, {"Feature": "new"}, "topology.conf"),
        ({}, {"members": "n2"}, {"Excluded": "n2"}, "n1"),
        ({}, option(MaxNodes=1), {"NumNodes": 2, "NumCPUs": 2}, "a"),
        ({}, option(MaxCPUsPerNode=2), {"MinCPUs": 4, "NumCPUs": 4}, "a"),
        ({}, option(DenyAccounts="vision"), {"Account": "vision"}, "a"),
        ({}, option(AllowGroups="ada"), {"GroupName": "guests"}, "a"),
        ({}, option(AllocNodes="ctl"), {"AllocNodes": "n1"}, "a"),
        ({}, {"slurm": {"MaxMemPerNode": 1000}}, {"MinMemory": "2G"}, "MaxMemPerNode"),
        ({}, node(memory="1G"), {"MinMemory": "2048M"}, "n[1-2]"),
        ({}, node(memory="1G"), {"NumCPUs": 4, "MaxNodes": 1, "MinMemory": 500, "tres_alloc": "mem=2000M"}, "n[1-2]"),
        (node(features=["x", "y"]), node(features="y"), {"Feature": "(x|z)&y"}, "n[1-2]"),
        (node(gres=FPGA), node(gres=FPGA | {"count": 1}), {"tres_per_node": "gres:fpga:2"}, "n[1-2]"),
        (GPUS, GPUS | option(DefCpuPerGPU=9), {"tres_per_node": "gres:gpu:2"}, "a"),
        (GPUS, GPUS | option(DefMemPerGPU=40000), {"tres_per_node": "gres:gpu:2"}, "a"),
        ({}, option(MaxCPUsPerNode=8), {"OverSubscribe": "NO"}, "a"),
        (node(gres=FPGA), {}, {"tres_per_job": "gres/fpga=3"}, "n[1-2]"),
        ({"slurm": {"Licenses": "x:2"}}, {"slurm": {"Licenses": "x:1"}}, {"Licenses": "x:2"}, "Licenses"),
        ({}, {"topology": ISLANDS}, {"NumNodes": 2, "NumCPUs": 2}, "topology.conf"),
    ],
)
def test_a_change_waits_for_the_pending_job_that_it_would_strand(site, first, then, asks, target):
    site.group_lines = ["ada:x:2001:"]
    declare(site, **first)
    site.apply()
    job, small = site.submit("a", **asks), site.submit("a")
    declare(site, **then)
    assert pending(site.plan()) == {target: [job.id]}
    outcome = site.apply()
    assert (outcome["exit_code"], pending(outcome), site.slurm.drained) == (0, {target: [job.id]}, {})
    again = site.apply()
    assert (steps(again), pending(again)) == ([], {target: [job.id]})
    assert pending(site.apply(wait="1h")) == {}
    assert (small.state, steps(site.plan())) == ("PENDING", [])


@pytest.mark.parametrize(("blocks", "waits"), [(["n2"], True), (["n1", "n2", "n3"], False)])
def test_blocks_wait_for_a_job_that_needs_a_node_which_they_leave_out(site, blocks, waits):
    for host in site.hosts.values():
        host.version = site.slurm.version = "24.11"
    site.apply()
    job = site.submit("a", NumNodes=2, NumCPUs=2)
    declare(site, topology={"blocks": [{"name": name, "nodes": name} for name in blocks], "block_sizes": [1]})
    outcome = site.apply()
    assert (outcome["exit_code"], pending(outcome)) == (0, {"topology.conf": [job.id]} if waits else {})
    assert ("BlockSizes" in site.files["/etc/slurm/topology.conf"]) != waits


def test_whole_nodes_for_every_job_wait_where_a_queue_may_use_only_part_of_each(site):
    declare(site, **option(MaxCPUsPerNode=8))
    site.apply()
    job = site.submit("a")
    declare(site, **option(MaxCPUsPerNode=8, OverSubscribe="EXCLUSIVE"))
    assert pending(site.plan()) == {"a": [job.id]}


def test_only_that_part_waits_and_force_ends_the_job(site):
    job = site.submit("a", TimeLimit="2:00:00")
    declare(site, {"max_time": "1h", "slurm": {"MaxNodes": 1}})
    site.apply()
    options = site.slurm.config.partitions["a"].options
    assert (options.get("MaxTime"), options["MaxNodes"]) == (None, "1")
    assert pending(site.apply(force="a")) == {}
    assert (job.state, site.slurm.partitions["a"]["MaxTime"]) == ("CANCELLED", "01:00:00")


@pytest.mark.parametrize(
    ("queues", "asks"),
    [
        ("a", {"NumNodes": 3, "NumCPUs": 3, "TimeLimit": "2:00:00"}),
        ("ab", {"TimeLimit": "2:00:00"}),
        ("a", {"TimeLimit": "2:00:00", "MinTime": "30:00"}),
    ],
    ids=["could not run before", "has another queue", "takes less time"],
)
def test_a_job_that_the_change_does_not_strand_is_not_in_the_way(site, queues, asks):
    site.submit(*queues, **asks)
    declare(site, {"max_time": "1h"})
    assert pending(site.apply()) == {}


def test_a_job_with_the_default_memory_follows_the_new_default(site):
    site.submit("a", MinMemory=site.slurm.config.partitions["a"].options["DefMemPerCPU"])
    declare(site, **node(memory="1G"))
    assert pending(site.apply()) == {}


def test_a_job_that_comes_just_before_the_switch_gets_the_limit_back(site):
    site.slurm.submit("b")
    declare(site, {"max_time": "1h"})
    site.meanwhile = lambda: site.asked or site.submit("a", TimeLimit="2:00:00")
    outcome = site.apply()
    assert (outcome["exit_code"], pending(outcome)) == (0, {"a": list(site.asked)})
    assert site.slurm.partitions["a"]["MaxTime"] == "UNLIMITED"


def test_a_reservation_keeps_its_licence(site):
    declare(site, slurm={"Licenses": "x:2"})
    site.apply()
    site.slurm.reservations = [["course", "", ""]]
    site.reserved = ["ReservationName=course Nodes=(null) Licenses=x:2 State=ACTIVE"]
    declare(site)
    (waiting,) = site.apply()["pending"]
    assert "reservation course" in waiting["reason"] and site.slurm.config.settings["Licenses"] == "x:2"


def test_a_user_keeps_the_group_that_a_pending_job_needs(site):
    declare(site, **option(AllowGroups="lab"), users=[{"name": "ada", "groups": "lab"}])
    site.apply()
    site.group_lines = ["lab:x:3000:ada"]
    job = site.submit("a")
    declare(site, **option(AllowGroups="lab"), users=[{"name": "ada"}])
    assert f"job {job.id}" in said(site.plan(), "refusals")


def test_a_users_text_forges_no_row(site):
    job = site.submit("a", Account="x|\n99|ada|\n<other>\n")
    details = read_details({QUERY: Answer(*site.answers({})[QUERY])})
    assert list(details.jobs) == [job.id]


def test_a_node_that_leaves_one_queue_goes_on_serving_its_other(site):
    running = site.slurm.submit("a", named=["n2"])
    declare(site, members="n1")
    assert steps(site.apply(), "drain-node") == []
    assert (site.slurm.members("a"), running.state) == (["n1"], "RUNNING")


def test_also_while_a_pending_job_names_it(site):
    job = site.submit("a", named=["n2"])
    declare(site, members="n1")
    assert pending(site.apply()) == {"n2": [job.id]}
    assert site.slurm.submit("b", named=["n2"]).state == "RUNNING"
    site.slurm.finish(job)
    assert (pending(site.apply()), site.slurm.members("a")) == ({}, ["n1"])


def test_a_leaving_node_that_only_a_held_job_names_is_drained_meanwhile(site):
    job = site.submit("a", named=["n1"])
    declare(site, members="n2")
    assert [(item["target"], item["jobs"]) for item in site.apply()["pending"]] == [("n1", [job.id])]
    assert (list(site.slurm.drained), site.slurm.members("a")) == (["n1"], ["n1", "n2"])


@pytest.mark.parametrize("then", [{"a": "n[1-2]"}, {"a": "n[1-2]", "b": "n2"}], ids=["with its queue", "alone"])
def test_a_node_that_missed_an_apply_leaves_only_once_it_can_serve_the_jobs_that_need_it(site, then):
    site.declare({}, a="n[1-2]", b="n3")
    site.apply()
    site.hosts["n3"].reachable = False
    site.declare({"environment": {"A": "1"}}, a="n[1-2]", b="n3")
    site.apply()
    site.hosts["n3"].reachable = True
    job = site.submit("b", named=("n3",) if "b" in then else ())
    site.declare({"environment": {"A": "1"}}, **then)
    assert f"caught it up, could end or strand job {job.id}" in said(site.apply(), "refusals")
    site.declare({"environment": {"A": "1"}}, a="n[1-2]", b="n3")
    site.apply()
    site.declare({"environment": {"A": "1"}}, **then)
    assert site.apply()["exit_code"] == 0
    assert site.apply(wait="1h")["exit_code"] == 0 and job.state == "COMPLETED"
