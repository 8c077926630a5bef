"""The planner for an existing scheduler. Its scripts run on real Slurm in the cyclecloud scenario."""

import shlex
import subprocess

import pytest

from muster.clouds.cyclecloud.api import actions
from muster.clouds.cyclecloud.attributes import from_record
from muster.plan.context import PlanContext
from muster.plan.model import InShell, LocalStage
from muster.plan.observed import Observed
from muster.schedulers.existing import lock
from muster.schedulers.existing.planner import plan as plan_existing
from muster.schedulers.existing.reading import Stored
from tests.support.cyclecloud import DECLARED, STALE, config, queue


def output(queues=None, jobs=(), **parts):
    states = dict.fromkeys([*DECLARED, STALE], "UP") | (queues or {})
    lines = (
        f"PartitionName={name} Nodes={name.lower()}-[1-4] State={state} TotalNodes=4" for name, state in states.items()
    )
    texts = {
        "state": "",
        "lock": "",
        "generator": "/bin/azslurm",
        "partitions": "\n".join(lines),
        "jobs": "\n".join(jobs),
    }
    texts |= {"reservations": "", "by-hand": ""} | parts
    return "Welcome to the scheduler\n" + "".join(
        f"\n@@begin {name}\n{text}\n@@end 0\n" for name, text in texts.items()
    )


@pytest.fixture
def planned(found):
    found.config = config(scheduler="existing")

    def plan(text, adopt=True, **options):
        context = found.context(adopt=adopt, **options)
        observed = Observed(shell_output=text, observations={"cyclecloud": actions.observe(context)})
        return plan_existing(PlanContext(context.cluster, observed, context.options))

    return plan


def steps(plan):
    return [(step.action, step.target) for step in plan.steps]


def commands(work):
    """Those of its first script, apart from the lock and the state."""
    lines = work.stages[0].script.rpartition("\nrenew_lock ")[2].splitlines()[1:]
    return [" ".join(shlex.split(line)) for line in lines if not line.startswith("remember")]


@pytest.mark.parametrize("text", ["", '{"id": "abc", "na', "[]", '{"id": "abc"}', "\0\0\0"])
def test_a_damaged_lock_is_named_with_the_way_out(planned, text):
    reply = output(lock=f"3\n{text}")
    plan = planned(reply)
    (error,) = plan.errors
    assert "/run/muster/apply.json is damaged: " in error and "rm /run/muster/apply.json" in error
    assert (plan.work, lock.held(reply)) == ((), None)


@pytest.mark.parametrize("text", ["{", "{}", "[]", "null", '{"format": 1, "memory": {"where": ""}}'])
def test_a_damaged_state_is_never_taken_for_none(planned, text):
    (error,) = planned(output(state=text)).errors
    assert "cyclecloud.json on ctl is damaged" in error and "--adopt" in error


def test_queues_and_their_arrays_are_named_in_one_refusal(found, planned):
    found.config["queues"] = [queue("new")]
    (refusal,) = planned(output()).refusals
    assert "the queues " in refusal and "the node arrays " in refusal and "--allow-mass-removal" in refusal
    assert planned(output(), allow_mass_removal=True).refusals == ()


def test_an_empty_stale_queue_is_closed_then_deleted_then_regenerated(planned):
    plan = planned(output(), adopt=False)
    assert "--adopt" in plan.refusals[0]
    assert [action for action, _ in steps(plan)] == [
        "adopt",
        "drain-queue",
        "delete-queue",
        "delete-array",
        "regenerate",
        "restart",
    ]
    assert {target for _, target in steps(plan)[:4]} == {STALE}


@pytest.mark.parametrize(
    "job",
    [
        f"7|PENDING|{STALE}||",
        f"7|PENDING|small,{STALE}||",
        f"7|RUNNING|small|{STALE}-2|",
        f"7|PENDING|small||{STALE}-1",
    ],
)
def test_a_job_in_it_or_on_its_nodes_keeps_it(planned, job):
    plan = planned(output(jobs=[job]))
    assert steps(plan) == [("adopt", STALE), ("drain-queue", STALE)]
    assert [(pending.target, pending.jobs) for pending in plan.pending] == [(STALE, ("7",))]


def test_a_reservation_keeps_it(planned):
    plan = planned(output(reservations=f"ReservationName=course Nodes=x PartitionName={STALE}"))
    assert "course" in plan.pending[0].reason and ("delete-array", STALE) not in steps(plan)


def test_only_force_ends_a_job(planned):
    jobs = [f"7|RUNNING|{STALE}|{STALE}-1|"]
    assert ("cancel-jobs", STALE) in steps(planned(output(jobs=jobs), force=(STALE,)))
    assert ("cancel-jobs", STALE) not in steps(planned(output(jobs=jobs), force=("small",)))


def test_draining_queues_and_the_admins_own_are_closed_again_after_regenerating(planned, found):
    found.config["queues"].append(queue("new"))
    plan = planned(output({STALE: "DRAIN", "mpi_16": "DOWN"}, [f"7|PENDING|{STALE}||"]))
    assert commands(plan.work[-1]) == [
        "regenerate /bin/azslurm scale",
        "update mpi_16 State=DOWN",
        f"update {STALE} State=DRAIN",
        "update small Default=YES",
        "expect_regenerated",
    ]


def test_a_new_array_gets_what_its_siblings_share(planned, found):
    found.config["queues"].append(queue("new", max_nodes=None, max_cores=8))
    (work,) = (work for work in planned(output()).work if work.steps[0].action == "add-queue")
    found.carry_out(work)
    new = from_record(found.arrays()["new"])
    assert (new["Configuration.slurm.user.uid"], new["Credentials"], new["Configuration.slurm.partition"]) == (
        4400,
        "campus",
        "new",
    )
    assert len(new.specs()) == 2 and "MaxCount" not in new


@pytest.mark.parametrize(
    ("change", "node", "waits"),
    [
        ({"vm_size": "Standard_D8s_v5"}, 1, True),
        ({"max_nodes": 2}, 3, True),
        ({"max_nodes": 2}, 2, False),
        ({"max_nodes": 8}, 4, False),
        ({"image": "a:b:c:d"}, 1, False),
    ],
)
def test_a_change_that_would_end_a_job_waits_for_it(planned, found, change, node, waits):
    found.config["queues"][0] |= change
    plan = planned(output(jobs=[f"7|RUNNING|small|small-{node}|"]))
    assert (("change-queue", "small") not in steps(plan)) == waits == bool(plan.pending)


def test_regenerating_waits_for_the_jobs_of_a_partition_that_only_scontrol_knows(planned):
    text = output({"adhoc": "UP"}, ["7|PENDING|adhoc||"])
    assert any("adhoc" in refusal for refusal in planned(text, adopt=False).refusals)
    plan = planned(text)
    assert ("drain-queue", "adhoc") in steps(plan) and "regenerate" not in dict(steps(plan))


def test_a_partition_in_the_sites_own_file_is_left_alone(planned):
    plan = planned(output({"local": "UP"}, ["7|PENDING|local||"], **{"by-hand": "local"}))
    assert "local" not in repr(plan.steps) and "regenerate" in dict(steps(plan))


@pytest.mark.parametrize(
    "text",
    [
        None,
        output().partition("@@end 0\n\n@@begin reservations")[0],
        output().replace("@@begin jobs\n\n@@end 0", "@@begin jobs\nSocket timed out\n@@end 1"),
        output(state="{"),
        output(state='{"format": 99}'),
    ],
)
def test_unknown_is_not_empty(planned, text):
    plan = planned(text)
    assert plan.errors and not plan.work


def test_a_host_with_no_generator_or_a_missing_cluster_is_refused(planned, found):
    assert "cyclecloud.generator" in planned(output(generator="")).errors[0]
    found.config["cyclecloud"]["cluster"] = "typo"
    assert "has no cluster typo" in planned(output()).errors[0]


def test_every_stage_is_a_posix_script_or_a_local_call(planned, found):
    found.config["cyclecloud"]["generator"] = ["/opt/my tools/gen", "it's; $(so)"]
    cluster, holder = found.context().cluster, {"id": "a1", "name": "o'neil"}
    stages = [stage for work in planned(output()).work for stage in work.stages]
    assert {type(stage) for stage in stages} == {InShell, LocalStage}
    assert shlex.join(["regenerate", "/opt/my tools/gen", "it's; $(so)"]) in stages[-1].script
    stages += [lock.opening(cluster, output(), holder), lock.closing(cluster, holder)]
    for script in [
        cluster.scheduler.observation_script(cluster),
        *(s.script for s in stages if isinstance(s, InShell)),
    ]:
        subprocess.run(["sh", "-n"], input=script, text=True, check=True)


@pytest.mark.parametrize("playbook", ["maintain", "rotate_key", "destroy", "images", "status"])
def test_no_other_playbook_changes_anything(planned, playbook):
    assert not planned(output(), playbook=playbook).work


def test_a_queue_that_is_declared_again_is_reopened_unless_the_admin_closed_it(planned, found):
    found.config["queues"].append(queue(STALE, "Standard_NC24"))
    assert ("change-queue", STALE) not in steps(planned(output({STALE: "DRAIN"})))
    (work,) = planned(output({STALE: "DRAIN"}, state=Stored(closed=(STALE,)).text())).work
    assert commands(work) == [f"update {STALE} State=UP"]


def test_a_run_killed_before_regenerating_is_finished_by_the_next(planned, found):
    found.config["reconcile"] = {"keep": [STALE]}
    assert "regenerate" not in dict(steps(planned(output())))
    assert "regenerate" in dict(steps(planned(output(state=Stored(regenerate=True).text()))))
