"""Defaults and rules for jobs."""

import pytest

from tests.support.site import eventually

pytestmark = pytest.mark.usefixtures("shared_server")
CHECKPOINTS = """
trap 'sleep 2; echo saved > /var/tmp/saved-$SLURM_JOB_ID; exit 0' TERM
touch /var/tmp/up-$SLURM_JOB_ID
sleep infinity & wait
"""


@pytest.fixture
def ada(site):
    return site.host("turing", "ada")


def test_a_job_that_names_no_queue_goes_where_its_request_can_be_met(site):
    routes = {
        "--ntasks=1": "cpu",
        "--gres=gpu:0": "cpu",
        "--gres=gpu": "tu102",
        "--gpus=2": "tu102",
        "--gpus-per-task=1 --ntasks=2": "tu102",
        "--gpus-per-node=a100:1": "shared",
        "--gres=shard:2": "shared",
        "--gres=gpu:1 --partition=shared": "shared",
    }
    assert {asks: site.job(site.submit("true", "--hold", *asks.split()), "%P") for asks in routes} == routes


def test_what_no_node_can_ever_meet_is_refused(ada):
    hopeless = (
        "--gres=gpu:9",
        "--gres=gpu:h100:1",
        "-p cpu --gres=gpu:1",
        "-N2",
        "-n3",
        "-c3",
        "--mem=9T",
        "-t 2:00:00",
    )
    assert [asks for asks in hopeless if ada.run(f"sbatch {asks} --wrap true").succeeded] == []


@pytest.mark.parametrize("state", ["drain", "down"])
def test_what_must_only_wait_for_a_node_is_queued(site, state):
    site.controller.check_output(f"scontrol update node=c1 state={state} reason=repair")
    try:
        assert site.submit("true", "--ntasks=2").isdigit()
    finally:
        site.controller.run("scontrol update node=c1 state=resume")


def test_a_queue_overrides_the_cluster_and_a_job_overrides_both(ada):
    show = "sh -c 'echo \"$LEVEL|$NCCL_SOCKET_IFNAME|$GLOO_SOCKET_IFNAME|$APPTAINER_BIND|$SINGULARITY_BIND|$GREETING\"'"
    greeting, bind = "it's $HOME `id` 100%", "/raid:/data:ro"
    assert ada.check_output(f"srun {show}") == f"cluster|eth0|eth0|||{greeting}"
    assert ada.check_output(f"srun -p shared {show}") == f"queue|ib0|ib0|{bind}|{bind}|{greeting}"
    own = "LEVEL=job NCCL_SOCKET_IFNAME=lo SINGULARITY_BIND=/mine GREETING="
    assert ada.check_output(f"{own} srun -p shared {show}") == "job|lo|ib0||/mine|"


def test_memory_follows_the_gpus_unless_the_job_has_none_or_names_its_own(site):
    def memory(*asks):
        job = site.start_blocked("--partition=shared", *asks)
        shown = site.controller.check_output(f"squeue -h -j {job} -O tres-alloc:200; scancel {job}")
        return dict(item.split("=") for item in shown.split(","))["mem"]

    share = site.controller.check_output("scontrol show partition shared | grep -o 'DefMemPerCPU=[0-9]*'").split("=")[1]
    assert [memory("-G1"), memory("-G1", "--mem=50M"), memory()] == ["300M", "50M", f"{share}M"]


def test_a_failed_task_ends_the_others_unless_the_queue_or_the_job_says_otherwise(ada):
    fails = "-n2 sh -c '[ $SLURM_PROCID = 0 ] && exit 3; sleep %s && echo survived'"
    assert ada.run(f"srun {fails % 'infinity'}").stdout == ""
    assert ada.run(f"srun -p spare -K {fails % 'infinity'}").stdout == ""
    assert ada.run(f"srun -p spare {fails % 2}").stdout == "survived\n"


@pytest.mark.parametrize("launch", ["exec", "srun"], ids=["batch-script", "step"])
def test_a_preempted_job_catches_sigterm_writes_its_checkpoint_and_is_requeued(site, launch):
    node = site.host("c1")
    node.check_output("echo %s > /var/tmp/train", CHECKPOINTS)
    victim = site.submit(f"{launch} sh /var/tmp/train", "--partition=spare", "--cpus-per-task=2")
    eventually(lambda: node.file(f"/var/tmp/up-{victim}").exists, "the job's start")
    site.await_state(site.submit("true", "--partition=cpu"), "COMPLETED")
    assert node.check_output(f"cat /var/tmp/saved-{victim}") == "saved"
    assert site.job(victim) in ("PENDING", "RUNNING")
    assert "Restarts=1" in site.controller.check_output(f"scontrol show job {victim}")


def test_root_may_run_no_job_where_the_rule_says_so(site):
    assert site.controller.run("sbatch --test-only -p spare --wrap true").succeeded
    assert "Invalid user id" in site.controller.run("sbatch -p cpu --wrap true").stderr


def test_the_admins_scripts_run_after_musters(site, ada):
    job = site.submit("true", "--gres=shard:1")
    assert site.job(job, "%k") == "cluster:shared+queue"
    site.await_state(job, "COMPLETED")
    ran = site.host("g1").check_output(f"cat /var/tmp/hooks-{job}").splitlines()
    assert ran == ["prolog_slurmd cluster", "prolog_slurmd queue-shared", "epilog_slurmd queue-shared"]
    refused = ada.run("sbatch --job-name=forbidden --wrap true")
    assert refused.failed
    assert "not under that name" in refused.stderr


def test_two_jobs_cannot_see_each_others_tmp_which_goes_at_their_end(site, ada):
    def copies():
        """None if find lost its way, as it does in a folder that Slurm is removing."""
        search = node.run("find /scratch -name mine")
        return search.stdout.split() if search.succeeded else None

    node = site.host("g1")
    first = site.submit("touch /tmp/mine /dev/shm/mine; sleep infinity", "--partition=shared")
    eventually(copies, "the file under the node group's root")
    assert "mine" in ada.check_output(f"srun --jobid={first} --overlap ls /dev/shm")
    assert "mine" not in ada.check_output("srun -p shared ls /tmp /dev/shm") + node.check_output("ls /tmp /dev/shm")
    site.controller.check_output(f"scancel {first}")
    eventually(lambda: copies() == [], "its removal")
    assert node.file("/scratch/2024").is_directory
