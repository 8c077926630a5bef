from concurrent.futures import wait
from subprocess import CompletedProcess

import pytest

from muster.subjects.health.host import check_nodes
from muster.subjects.health.host.check_jobs import Node
from muster.subjects.health.host.check_on_node import FAILED, PASSED, Result


class Controller:
    """Has one node, n1, which is drained."""

    def __init__(self, folder):
        self.settings = {"user": "root", "static": ["n1"], "results": str(folder / "results.json")}
        self.state, self.reason, self.is_held, self.outcome, self.tests = "drained", "a new DIMM", False, PASSED, 0

    def nodes(self):
        return {"n1": Node(self.state, self.reason, False, 0, False, ("a",), ())}

    def ask(self, program, *_):
        if program == "sinfo":
            return f"n1|{self.reason}\n" if self.reason else ""
        return "ReservationName=muster-check-n1 Nodes=n1\n" if self.is_held else ""

    def attempt(self, *argv):
        if "State=DRAIN" in argv:
            self.state, self.reason = "drained", argv[-1].removeprefix("Reason=")
        else:
            self.is_held = argv[1] != "delete"
        return CompletedProcess(argv, 0)

    def run(self, wanted, *_):
        self.tests += len(wanted)
        return {names: {"job": Result(self.outcome, "")} for names in wanted}


@pytest.fixture
def slurm(tmp_path):
    return Controller(tmp_path)


@pytest.fixture
def look(slurm):
    gate = check_nodes._Gate(slurm)

    def look(times=1):
        for _ in range(times):
            gate.look()
            wait(gate._testing.values())

    look()
    return look


def test_a_resumed_node_that_has_yet_to_answer_is_held_until_it_is_tested(slurm, look):
    slurm.state, slurm.reason = "down", ""
    look()
    slurm.state = "idle"
    look()
    assert (slurm.is_held, slurm.tests) == (True, 1)
    look()
    assert (slurm.is_held, slurm.tests) == (False, 1)


def test_a_node_that_is_resumed_at_once_after_failing_is_tested_again(slurm, look):
    slurm.state, slurm.reason, slurm.outcome = "idle", "", FAILED
    look()
    assert slurm.state == "drained"
    slurm.state, slurm.reason = "idle", ""
    look(times=2)
    assert (slurm.is_held, slurm.tests, slurm.state) == (True, 2, "drained")
