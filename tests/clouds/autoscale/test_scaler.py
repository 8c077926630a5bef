from concurrent.futures import Executor, Future
from dataclasses import replace

import pytest

from muster.clouds.autoscale.nodes import SetupError, UnreachableError
from muster.clouds.autoscale.slurm import SlurmError
from muster.clouds.protocol import CloudError
from muster.lab.standin.control import ALWAYS
from muster.lab.standin.faults import Fault
from tests.support.stand_ins import REQUEST_FAULTS, WRITES


class Busy(Executor):
    """Workers that get round to nothing."""

    def __init__(self):
        self.waiting = []

    def submit(self, function, *arguments):
        self.waiting.append(Future())
        return self.waiting[-1]

    def map(self, function, items):
        assert not items, "the step would wait for a free worker"
        return ()


def running_job(world, size=2, ticks=12):
    job = world.submit(size, ticks)
    world.until(lambda: job.ran)
    return job


def test_a_job_gets_its_vms_and_they_go_when_idle(world):
    job = running_job(world, ticks=2)
    assert len(world.control.machines()) == 2
    world.finish()
    assert job.requeues == 0
    assert sorted(world.nodes.calls) == [("work-1", True), ("work-2", True)]


@pytest.mark.parametrize("fault", Fault)
def test_each_fault_ends_with_no_lost_job_and_no_leaked_vm(world, fault):
    of_request = fault in REQUEST_FAULTS
    world.control.inject(fault, match=WRITES if of_request else "")
    job = world.submit()
    world.finish()
    assert job.requeues == (0 if of_request or fault is Fault.STOP_ERROR else 1)


def test_lack_of_quota_marks_the_queue_down_and_each_pause_is_longer(world, monkeypatch):
    starts, start = [], world.backend.start
    monkeypatch.setattr(world.backend, "start", lambda *args: starts.append(world.slurm.now) or start(*args))
    world.control.inject(Fault.QUOTA, ALWAYS)
    world.submit()
    world.until(lambda: all("DOWN" in node.flags for node in world.slurm.table.values()))
    assert all("quota" in node.reason.lower() for node in world.slurm.table.values())
    assert "work starts no VMs for" in world.report.notes[0]
    world.until(lambda: len(starts) == 3)
    assert starts[1] - starts[0] >= 120
    assert starts[2] - starts[1] >= 240
    world.control.heal()
    world.finish()
    assert world.scaler.ledger.pauses["work"].failures == 0


def test_a_pause_leaves_running_jobs_and_an_admins_drain_alone(world):
    job = running_job(world, ticks=20)
    world.slurm.table["work-6"].flags.add("DRAIN")
    world.slurm.table["work-6"].reason = "mine"
    world.control.inject(Fault.QUOTA)
    other = world.submit(1)
    world.until(lambda: job.done and other.done)
    assert (job.requeues, other.requeues, world.slurm.table["work-6"].reason) == (0, 1, "mine")


def test_a_slow_vm_is_removed_and_its_node_is_tried_again_without_an_admin(world):
    world.control.inject(Fault.NEVER_BOOTS)
    job = world.submit(1)
    world.until(lambda: job.requeues)
    assert "did not join within 300 s" in world.slurm.table["work-1"].reason
    world.until(lambda: not world.control.machines(), ticks=3)
    world.until(lambda: job.ran)
    assert job.nodes == ["work-1"]


def test_an_eviction_requeues_the_job(world):
    job = running_job(world)
    world.control.evict(world.slurm.table["work-1"].address)
    world.finish()
    assert job.requeues == 1


def test_an_eviction_is_dealt_with_while_all_workers_set_other_vms_up(world):
    job = running_job(world)
    world.scaler.workers = Busy()
    world.control.evict(world.slurm.table["work-1"].address)
    world.until(lambda: job.requeues, ticks=3)


def test_a_vm_that_goes_while_it_waits_for_a_worker_is_not_set_up(world):
    workers = world.scaler.workers = Busy()
    world.submit(2)
    world.until(lambda: len(workers.waiting) == 2)
    world.backend.stop(world.backend.vms([world.queue.pool])[:1])
    world.until(lambda: len(world.scaler.ledger.vms) == 1)
    assert sorted(setup.cancelled() for setup in workers.waiting) == [False, True]


def test_a_node_that_answers_keeps_its_job_when_the_cloud_stops_listing_it(world, monkeypatch):
    job = running_job(world, ticks=6)
    monkeypatch.setattr(world.backend, "vms", lambda pools: [])
    world.until(lambda: job.done)
    assert job.requeues == 0


def test_a_failing_startup_script_is_the_nodes_reason(world):
    world.nodes.errors = [SetupError("the start-up script mount.sh failed: no route")]
    job = world.submit(1)
    world.until(lambda: job.requeues)
    assert "mount.sh failed: no route" in world.slurm.table["work-1"].reason
    world.finish()


def test_a_vm_that_does_not_answer_yet_is_waited_for(world):
    world.nodes.errors = [UnreachableError("Connection refused")] * 3
    job = world.submit(1)
    world.finish()
    assert job.requeues == 0


def test_a_vm_with_too_little_memory_is_given_up(world):
    job = world.submit(1)
    world.until(lambda: world.nodes.calls)
    world.slurm.table["work-1"].flags |= {"DRAIN", "INVALID_REG"}
    world.slurm.table["work-1"].reason = "Low RealMemory"
    world.step()
    assert (job.requeues, "Low RealMemory" in world.slurm.table["work-1"].reason) == (1, True)
    world.finish()


@pytest.mark.parametrize("hidden", [False, True])
def test_a_stray_vm_goes_once_it_is_older_than_the_resume_timeout(world, hidden):
    world.backend.start(world.queue.pool, ["work-3"], "")
    if hidden:
        del world.slurm.table["work-3"]
    world.until(lambda: not world.control.machines())
    assert world.slurm.now > world.queue.start_time


def test_one_reading_is_not_enough_to_remove_an_old_vm(world):
    job = running_job(world, 1, ticks=30)
    world.until(lambda: world.slurm.now > 2 * world.queue.start_time)
    node = world.slurm.table.pop("work-1")
    world.scaler.step()
    world.slurm.table["work-1"] = node
    world.until(lambda: job.done)
    assert job.requeues == 0


def test_nothing_is_removed_while_slurm_or_the_cloud_is_silent(world, monkeypatch):
    running_job(world, ticks=1)

    def silent():
        raise SlurmError("no answer")

    with monkeypatch.context() as patch:
        patch.setattr(world.slurm, "nodes", silent)
        for _ in range(15):
            with pytest.raises(SlurmError):
                world.step()
    world.control.inject(Fault.SERVER_ERROR, ALWAYS, "^GET .*(nodes|virtualMachines)")
    with pytest.raises(CloudError):
        world.step()
    assert len(world.control.machines()) == 2
    world.control.heal()
    world.finish()


def test_a_failed_deletion_is_reported_and_remembered_across_a_restart(world):
    world.control.inject(Fault.STOP_ERROR, ALWAYS)
    world.submit(1, 1)
    world.until(lambda: world.report.faults)
    assert "cannot delete the VM of work-1" in world.report.faults[0]
    world.control.heal()
    world.restart()
    world.until(lambda: not world.control.machines(), ticks=1)


def test_a_damaged_ledger_hurts_no_job(world):
    job = running_job(world)
    (world.folder / "ledger.json").write_text("{")
    world.restart()
    world.finish()
    assert job.requeues == 0


def test_a_changed_queue_replaces_idle_vms_at_once_and_busy_ones_after_their_job(world):
    job = running_job(world, 1, ticks=20)
    short = world.submit(1, 1)
    world.until(lambda: short.done)
    world.restart(pool=replace(world.queue.pool, disk_gb=256))
    world.step()
    assert not world.report.settled
    world.until(lambda: len(world.control.machines()) == 1, ticks=2)
    assert world.report.settled
    assert "DRAIN" in world.slurm.table["work-1"].flags
    running_job(world, 1)
    assert world.queue.pool.generation in {vm.generation for vm in world.backend.vms([world.queue.pool])}
    world.finish()
    assert job.requeues == 0


def test_a_node_is_not_started_on_a_vm_that_is_smaller_than_its_definition(world):
    world.slurm.table["work-1"].size = (8, 2000, 0)
    job = world.submit(1)
    world.until(lambda: job.done)
    assert [name for name, _ in world.nodes.calls] == ["work-2"]
    assert "muster apply" in world.slurm.table["work-1"].reason
    world.slurm.table["work-1"].size = (4, 1000, 0)
    world.finish()


def test_running_vms_follow_a_changed_setup_once(world):
    job = running_job(world, 1)
    world.restart(setup={"roles": "with a new user"})
    world.finish()
    assert (world.nodes.calls, job.requeues) == ([("work-1", True), ("work-1", False)], 0)


def test_a_removed_queue_starts_vms_until_it_has_left_slurm_and_is_forgotten_after_its_last_vm(world):
    world.restart(declared=False)
    job = world.submit()
    world.until(lambda: job.done)
    world.slurm.table.clear()
    world.until(lambda: world.report.finished)
    assert not world.control.machines()
