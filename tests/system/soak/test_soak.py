"""The short form of the soak, and then on the same lab the proof that its judge can fail."""

import os
from contextlib import closing

import pytest

from tests.system.soak import report, site
from tests.system.soak.judge import Finding
from tests.system.soak.runner import Soak

SEED, CHANGES = 1, 8


@pytest.fixture(scope="module")
def soak(tmp_path_factory):
    system = os.environ.get("MUSTER_LAB_OS", "debian-13")
    with closing(Soak(tmp_path_factory.mktemp("soak"), system, SEED, fault_share=0.4)) as soak:
        soak.build()
        yield soak


@pytest.fixture
def judge(soak):
    """Leaves the lab as it was, and the judge with nothing to remember."""
    soak.judge.look()
    yield soak.judge
    soak.stream.close()
    soak.stream.submissions.clear()
    soak.hosts.must("ctl", f"scancel --user={site.USER}")
    soak.handmade.lift_all(site.FIRST)


@pytest.mark.parametrize(
    ("command", "verdict"), [("scancel", "job lost: .*CANCELLED"), ("scontrol requeue", "job lost: .*was requeued")]
)
def test_the_judge_sees_a_job_end_or_start_over(soak, judge, command, verdict):
    job = soak.stream.submit(site.FIRST, "a", in_step=False)
    judge.wait(lambda look: look.jobs[job.ids[0]].state == "RUNNING")
    judge.settle()
    soak.hosts.must("ctl", f"{command} {job.ids[0]}")
    with pytest.raises(Finding, match=verdict):
        judge.wait(lambda _: False)


def test_the_judge_sees_a_stranded_job(soak, judge, monkeypatch):
    soak.stream.submit(site.FIRST, "b", waiting="--hold")
    soak.hosts.must("ctl", "scontrol update partitionname=b maxtime=1")
    monkeypatch.setattr(judge, "patience", 4)
    with pytest.raises(Finding, match="job stranded"):
        judge.finish_all()
    soak.hosts.must("ctl", "scancel --partition=b; scontrol update partitionname=b maxtime=unlimited")


@pytest.mark.parametrize("change", ["state=resume", "state=drain reason=another"])
def test_the_judge_sees_a_drain_lifted_or_taken_over(soak, judge, change):
    soak.handmade.drain(site.FIRST, "n2", "fan is loud")
    judge.look()
    soak.hosts.must("ctl", f"scontrol update nodename=n2 {change}")
    with pytest.raises(Finding, match="drain lost"):
        judge.look()


def test_the_judge_sees_a_reservation_go(soak, judge):
    soak.handmade.reserve(site.FIRST, "starttime=now+30days nodes=n2")
    (name,) = judge.look().reservations
    soak.hosts.must("ctl", f"scontrol delete reservationname={name}")
    with pytest.raises(Finding, match="reservation lost"):
        judge.look()


def test_the_judge_sees_a_cluster_on_which_srun_fails(soak, judge):
    judge.run_new_job()
    soak.hosts.must("ctl", "echo MpiDefault=missing >>/etc/slurm/slurm.conf")
    try:
        with pytest.raises(Finding, match="cluster broken"):
            judge.run_new_job()
    finally:
        soak.hosts.must("ctl", "sed -i /^MpiDefault=missing/d /etc/slurm/slurm.conf")


def test_the_judge_sees_a_cluster_that_starts_no_job(soak, judge, monkeypatch):
    before = judge.look()
    soak.hosts.must("ctl", "scontrol update nodename=n[1-3] state=drain reason='Prolog error'")
    monkeypatch.setattr(judge, "patience", 2)
    try:
        with pytest.raises(Finding, match="cluster broken: a new job does not run"):
            judge.run_new_job()
        with pytest.raises(Finding, match="node lost"):
            judge.check_nodes(before)
    finally:
        soak.hosts.must("ctl", f"scancel --user={site.USER}; scontrol update nodename=n[1-3] state=resume")


def test_a_short_walk_has_no_finding(soak):
    soak.walk(CHANGES)
    print(report.counts(soak.path.parents[1]))
    assert soak.log.findings == []
    assert soak.log.changes >= CHANGES
