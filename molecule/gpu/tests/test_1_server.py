"""The server's file as it is."""

import re

from tests.support.gpus import RUN_PROBE, open_cards
from tests.support.site import eventually

BUSY_CARD = """#!/bin/sh
case $1 in
    --query-gpu=*) for n in 0 1 2 3 4 5 6 7; do echo "00000000:1$n:00.0, NVIDIA GeForce RTX 2080 Ti, [N/A]"; done ;;
    --query-compute-apps=*) for n in 0 1 2 3 4 5 6 7; do echo "00000000:1$n:00.0, 1"; done ;;
esac
"""


def drain_reason(site):
    return site.controller.check_output("sinfo -h -n turing -t drain -o %E")


def resume_without_jobs(site):
    site.controller.check_output("scancel --user=ada")
    site.await_no_jobs()
    site.controller.check_output("scontrol update node=turing state=resume")


def test_a_job_that_asks_for_two_gpus_can_open_exactly_those_two(site):
    site.start_blocked("--gres=gpu:1")
    output = site.host("turing", "ada").check_output(
        f"srun --gres=gpu:2 sh -c 'printenv SLURM_STEP_GPUS; exec \"$@\"' - {RUN_PROBE}"
    )
    given = set(map(int, output.splitlines()[0].split(",")))
    assert len(given) == 2
    assert open_cards(output) == given


def test_eight_one_gpu_jobs_run_at_once_and_a_ninth_waits(site):
    *eight, ninth = [site.submit_blocked("--gres=gpu:1") for _ in range(9)]
    eventually(lambda: site.controller.check_output("squeue -h -t R -o %i").count("\n") == 7, "eight running jobs")
    assert site.job(ninth) == "PENDING"
    site.release(eight[0])
    site.await_state(ninth, "RUNNING")


def test_default_cpus_are_cut_only_where_whole_cores_need_it_and_give_way_to_the_job(site):
    script = "for asks in -G1 -G2 '-G1 -c8'; do srun $asks printenv SLURM_CPUS_ON_NODE; done"
    assert site.host("turing", "ada").check_output(script).split() == ["4", "10", "8"]


def test_a_job_that_passes_its_memory_limit_is_ended(site):
    ada, take = site.host("turing", "ada"), "srun --mem=100M python3 -c 'b\"x\" * (%s << 20)'"
    assert ada.run(take % 20).succeeded
    greedy = ada.run(take % 400)
    assert greedy.failed
    assert re.search("Out Of Memory|oom.kill|Killed", greedy.stderr)


def test_a_missing_card_drains_the_node_and_the_job_waits_unharmed(site):
    site.controller.check_output("mv /dev/nvidia5 /dev/lost")
    try:
        job = site.submit("true", "--gres=gpu:8")
        assert eventually(lambda: drain_reason(site)) == "GPU check: /dev/nvidia5 is missing"
        site.await_state(job, "PENDING")
        assert not re.search("(?i)held", site.job(job, "%r"))
    finally:
        site.controller.check_output("mv /dev/lost /dev/nvidia5")
        resume_without_jobs(site)


def test_a_card_that_is_busy_outside_slurm_drains_the_node(site):
    site.upload("turing", "/usr/local/bin/nvidia-smi", BUSY_CARD)
    site.controller.check_output("chmod +x /usr/local/bin/nvidia-smi")
    try:
        job = site.submit("true", "--gres=gpu:1")
        reason = eventually(lambda: drain_reason(site))
        assert re.fullmatch(r"GPU check: /dev/nvidia\d is busy with process 1 \(systemd\) outside Slurm", reason)
        # The check drains before its prolog fails, and that failure would drain a node that was resumed in between.
        site.await_state(job, "PENDING")
    finally:
        site.controller.check_output("rm /usr/local/bin/nvidia-smi")
        resume_without_jobs(site)
