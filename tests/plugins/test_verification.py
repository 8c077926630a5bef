import pytest

from muster.schedulers.managed.plan import slurm as slurm_plan
from plugins.module_utils import slurm_output, verification
from plugins.module_utils.slurm import Slurm


def node(state, reason):
    line = f"NodeName=n1 State={state} SlurmdStartTime=2026-01-01T00:00:00 Reason={reason} [root@2026-01-01T00:00:00]"
    return slurm_output.nodes(line)["n1"]


@pytest.mark.parametrize(
    ("state", "reason", "resumed"),
    [
        ("IDLE+DRAIN", "muster: config change", True),
        ("IDLE+DRAIN", "Low RealMemory (reported:900 < 100.00% of configured:1000)", True),
        ("IDLE+DRAIN+INVALID_REG", "Low socket*core*thread count", False),
        ("IDLE", "muster: config change", False),
        ("IDLE+DRAIN", "Low disk space", False),
        ("IDLE+DRAIN", "muster: maintenance", False),
    ],
)
def test_only_a_drain_that_the_change_has_mended_is_lifted(state, reason, resumed):
    assert verification.may_resume(node(state, reason)) is resumed


def test_the_planner_and_the_controller_lift_the_same_drains():
    assert set(slurm_plan._RESUMABLE) == set(verification._LIFTED_DRAINS)


RESUMED = "NodeName=n1 State=IDLE+NOT_RESPONDING BootTime=None SlurmdStartTime=2026-01-01T00:00:00"
WELL = "NodeName=n1 State=IDLE BootTime=2026-01-01T00:00:00 SlurmdStartTime=2026-01-01T00:00:00"
SILENT = WELL.replace("IDLE", "IDLE+NOT_RESPONDING")
FAULT = "does not respond to the controller"


@pytest.mark.parametrize(
    ("readings", "problem"),
    [
        ([RESUMED, RESUMED, RESUMED, WELL, WELL], ""),
        ([SILENT], FAULT),
        ([RESUMED.replace("IDLE", "DOWN")], FAULT),
        ([RESUMED.replace("IDLE", "IDLE+CLOUD+POWERED_DOWN")], ""),
    ],
)
def test_only_a_node_that_was_just_resumed_gets_time_to_answer(readings, problem, monkeypatch):
    left = list(readings)
    monkeypatch.setattr(Slurm, "query", lambda self, name, conf="": left.pop(0) if name == "nodes" else "")
    slurm = Slurm(dict.fromkeys(("prefix", "config_dir", "controller_log", "node_log"), "/nonexistent"))
    assert slurm._live("")["nodes"]["n1"]["problem"] == problem
    assert left == []


@pytest.mark.parametrize(
    ("shown", "reason", "set_by"),
    [
        ("Not responding [slurm@2026-01-01T00:00:00]", "Not responding", "slurm"),
        ("DIMM [slot 3] [ada@corp.example@2026-01-01T00:00:00]", "DIMM [slot 3]", "ada@corp.example"),
        ("was: x [slurm@Monday] [root@2026-01-01T00:00:00]", "was: x [slurm@Monday]", "root"),
        ("fan [root@2026-01-01T00:00:00] Comment=see [slurm@Monday]", "fan", "root"),
        ("fan [root@2026-01-01T00:00:00] InstanceId=i-1", "fan", "root"),
        ("unsigned", "unsigned", ""),
    ],
)
def test_who_set_a_reason_is_read_from_slurms_signature(shown, reason, set_by):
    found = slurm_output.nodes(f"NodeName=n1 State=IDLE+DRAIN Reason={shown}")["n1"]
    assert (found["reason"], found["set_by"]) == (reason, set_by)
