from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.clouds.autoscale.ledger import Ledger, Pause
from muster.clouds.autoscale.rules import decide
from muster.clouds.autoscale.settings import Queue
from muster.clouds.autoscale.slurm import Node, parse_nodes
from muster.clouds.pool import Pool
from muster.clouds.protocol import Vm, VmState

QUEUE = Queue(Pool("q", "Standard_D2s_v5", ""), frozenset({"q-1"}), start_time=100)
VM = Vm("a", "q", "q-1", VmState.RUNNING, "192.0.2.1", QUEUE.pool.generation)


def after_readings(states, vm=VM, reason="", queue=QUEUE):
    ledger, nodes = Ledger(), {"q-1": Node(frozenset(states), reason)}
    return [decide(queue, nodes, [vm] if vm else [], ledger, "", now) for now in (0, 1000, 2000)][-1]


@given(
    st.sampled_from(["ALLOCATED", "MIXED", "COMPLETING"]),
    st.sets(st.sampled_from(["DRAIN", "POWER_DOWN", "POWERED_DOWN", "NOT_RESPONDING", "INVALID_REG", "MAINTENANCE"])),
    st.sampled_from(VmState),
    st.sampled_from(["", "old", QUEUE.pool.generation]),
)
def test_the_vm_of_a_node_with_jobs_is_never_deleted(busy, flags, state, generation):
    assert after_readings({busy, *flags}, replace(VM, state=state, generation=generation)).stop == []


@pytest.mark.parametrize("state", ["POWERING_DOWN", "POWERED_DOWN"])
def test_a_protected_vm_stays(state):
    assert after_readings({"IDLE", state}).stop == [VM]
    assert after_readings({"IDLE", state}, replace(VM, keep=True)).stop == []


def test_an_outdated_vm_that_an_admin_drained_is_not_replaced():
    old = replace(VM, generation="old")
    assert after_readings({"IDLE"}, old).replace == ["q-1"]
    assert after_readings({"IDLE", "DRAIN"}, old, "looking at its disk").replace == []


def test_a_node_that_an_admin_set_down_is_not_released():
    assert after_readings({"DOWN", "POWERED_DOWN"}, None, "autoscale: no quota").release == ["q-1"]
    assert after_readings({"DOWN", "POWERED_DOWN"}, None, "too dear").release == []


def test_a_powered_down_node_does_not_stay_marked_as_not_responding():
    flagged = {"IDLE", "POWERED_DOWN", "NOT_RESPONDING"}
    assert after_readings(flagged, None).reset == ["q-1"]
    assert after_readings({*flagged, "DRAIN"}, None, "too dear").reset == []


def test_a_node_that_moved_to_another_backend_is_not_started_by_the_old_one():
    moved = replace(QUEUE, nodes=frozenset(), declared=False)
    assert after_readings({"MIXED", "POWERING_UP"}, None, queue=moved).start == []
    assert after_readings({"MIXED"}, queue=moved).replace == ["q-1"]


def test_pauses_double_up_to_a_limit_and_failures_within_one_count_once():
    pause, lengths = Pause(), []
    for _ in range(7):
        now = pause.until
        pause.begin("no quota", now, 60)
        pause.begin("no quota", now + 1, 60)
        lengths.append(pause.until - now)
    assert lengths == [60, 120, 240, 480, 960, 1800, 1800]


def test_a_reason_that_looks_like_a_state_is_text():
    line = (
        "NodeName=q-1 CPUTot=24 Gres=gpu:a100:2(S:0),shard:8 NodeAddr=192.0.2.1 RealMemory=900 State=MIXED+DRAIN "
        "Reason=was State=POWERING_DOWN once [root@2026-01-01T00:00:00] Comment=(null)"
    )
    expected = Node(frozenset({"MIXED", "DRAIN"}), "was State=POWERING_DOWN once", "192.0.2.1", (24, 900, 2))
    assert parse_nodes(line) == {"q-1": expected}


def test_the_reason_of_a_lifted_drain_is_not_read():
    line = "NodeName=q-1 CPUTot=2 RealMemory=900 State=IDLE+CLOUD+POWERING_UP Reason=autoscale: no quota [root@2026]"
    assert parse_nodes(line)["q-1"].reason == ""
    assert parse_nodes(line.replace("IDLE", "DOWN"))["q-1"].reason == "autoscale: no quota"


def test_a_placement_group_with_an_outdated_vm_holds_its_own_free_nodes_only():
    groups = {"q-1": 0, "q-2": 0, "q-3": 1}
    queue = replace(QUEUE, pool=replace(QUEUE.pool, groups=groups), nodes=frozenset(groups))
    off = Node(frozenset({"IDLE", "POWERED_DOWN"}))
    nodes = {"q-1": Node(frozenset({"MIXED"})), "q-2": off, "q-3": off}
    actions = decide(queue, nodes, [replace(VM, generation="old")], Ledger(), "", 0)
    assert (list(actions.hold), actions.failed) == (["q-2"], {})
    held = {"q-2": Node(frozenset({"DOWN", "POWERED_DOWN"}), f"autoscale: {actions.hold['q-2']}")}
    assert decide(queue, held, [], Ledger(), "", 0).release == ["q-2"]
