from unittest.mock import Mock, call

import pytest

from plugins.module_utils import slurm_output
from plugins.module_utils.process import HostError
from plugins.module_utils.proof import verification
from plugins.module_utils.slurm import Slurm

CHANGE = "muster: config change"
LOW = "Low RealMemory (reported:900 < 100.00% of configured:1000)"
OWN, REDEFINED = {"own": {"n1": [CHANGE]}}, {"registering": {"n1": True}}


def node(state, reason, by, record, slurm_user="slurm"):
    line = f"NodeName=n1 State={state} SlurmdStartTime=2026-01-01T00:00:00 Reason={reason} [{by}@2026-01-01T00:00:00]"
    return slurm_output.nodes(line, record, slurm_user)["n1"]


@pytest.mark.parametrize(
    ("state", "reason", "by", "record", "resumed"),
    [
        ("IDLE+DRAIN", CHANGE, "root", OWN, True),
        ("DOWN+DRAIN", f"{CHANGE} : Not responding", "slurm", OWN, True),
        ("DOWN+DRAIN+NOT_RESPONDING", f"{CHANGE} : Not responding", "slurm", OWN, False),
        ("IDLE+DRAIN", CHANGE, "root", None, True),
        ("IDLE+DRAIN", CHANGE, "root", {}, False),
        ("IDLE+DRAIN", CHANGE, "ada", OWN, False),
        ("IDLE+DRAIN", f"{CHANGE}, by hand", "root", None, False),
        ("IDLE+DRAIN", LOW, "slurm", REDEFINED, True),
        ("IDLE+DRAIN", "RestrictedCoresPerGPU=2 but no gpus on node n1", "slurm", REDEFINED, True),
        ("IDLE+DRAIN", "CoreSpec differ", "slurm", REDEFINED, True),
        ("IDLE+DRAIN", "Could not unpack gres data", "slurm", REDEFINED, True),
        ("IDLE+DRAIN", LOW, "slurm", {}, False),
        ("IDLE+DRAIN", LOW, "root", REDEFINED, False),
        ("IDLE+DRAIN", LOW, "slurm", REDEFINED | {"others": {"n1": True}}, False),
        ("IDLE+DRAIN+INVALID_REG", "Low socket*core*thread count", "slurm", REDEFINED, False),
        ("IDLE", CHANGE, "root", OWN, False),
        ("IDLE+DRAIN", "Prolog error", "slurm", REDEFINED, False),
        ("IDLE+DRAIN", "muster: maintenance", "root", None, False),
    ],
)
def test_only_a_drain_that_the_change_has_mended_is_lifted(state, reason, by, record, resumed):
    assert verification.may_resume(node(state, reason, by, record)) is resumed


def test_where_slurm_runs_as_root_the_signature_is_not_enough():
    assert node("IDLE+DRAIN", LOW, "root", {}, "root")["holder"] == "other"
    assert node("IDLE+DRAIN+INVALID_REG", LOW, "root", {}, "root")["holder"] == "slurm"


@pytest.mark.parametrize("reason", [CHANGE, "Not responding", LOW])
def test_a_silent_node_that_an_admin_took_out_passes_whatever_the_text(reason):
    assert node("IDLE+DRAIN+NOT_RESPONDING", reason, "root", {})["problem"] == ""


RESUMED = "NodeName=n1 State=IDLE+NOT_RESPONDING BootTime=None SlurmdStartTime=2026-01-01T00:00:00"
WELL = "NodeName=n1 State=IDLE BootTime=2026-01-01T00:00:00 SlurmdStartTime=2026-01-01T00:00:00"
SILENT = WELL.replace("IDLE", "IDLE+NOT_RESPONDING")
FAULT = "does not respond to the controller"


@pytest.mark.parametrize(
    ("readings", "problem"),
    [
        ([RESUMED, RESUMED, RESUMED, WELL, WELL], ""),
        ([SILENT], FAULT),
        ([RESUMED.replace("IDLE", "DOWN") + " Reason=Not responding [slurm@now]"], FAULT),
        ([RESUMED.replace("IDLE", "IDLE+DRAIN") + " Reason=fan [root@now]"], ""),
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


@pytest.mark.parametrize(
    ("shown", "set_by"),
    [
        ("Epilog error [root@2026-01-01T00:00:00]", "slurm"),
        ("Epilog error [root@2026-01-01T00:00:09]", "root"),
        ("fan [root@2026-01-01T00:00:00]", "root"),
    ],
)
def test_a_reason_stays_slurms_through_a_reconfigure_until_somebody_sets_another(shown, set_by):
    signed = {"n1": ["Epilog error", "2026-01-01T00:00:00"]}
    found = slurm_output.nodes(f"NodeName=n1 State=IDLE+DRAIN Reason={shown}", {}, "slurm", signed)
    assert found["n1"]["set_by"] == set_by


@pytest.fixture
def awaiting(tmp_path, monkeypatch):
    """Waits for n1 and n2, which scontrol shows in each of these ways in turn."""
    log = tmp_path / "log"
    causes = (("n1", "Low CPUs"), ("n1", LOW), ("n11", "Low TmpDisk"))
    log.write_text(
        "".join(f"[now] error: Setting node {name} state to INVAL with reason:{why}\n" for name, why in causes)
    )
    slurm = Slurm({"prefix": "/absent", "config_dir": "/absent", "controller_log": str(log), "node_log": ""})
    monkeypatch.setattr(verification, "_INVALID_SECONDS", -1)

    def wait(*readings):
        left = list(readings)
        monkeypatch.setattr(slurm, "nodes", lambda: slurm_output.nodes(left.pop(0), OWN))
        return verification.await_nodes(slurm, ["n1", "n2"])

    return wait


def refused_and(other, reason):
    return f"NodeName=n1 State=IDLE+DRAIN+INVALID_REG Reason={reason} [root@now]\n{other.replace('n1', 'n2')}"


def test_why_slurm_refuses_a_drained_node_is_taken_from_its_log(awaiting):
    with pytest.raises(HostError) as error:
        awaiting(refused_and(WELL, CHANGE))
    assert str(error.value) == f"n1 has less than its definition says: {LOW}"


def test_a_refused_node_that_the_admin_took_out_does_not_cut_the_wait_for_another_short(awaiting):
    assert not awaiting(refused_and(SILENT, "fan"), refused_and(WELL, "fan"))["n2"]["problem"]


@pytest.mark.parametrize(
    ("state", "reason", "by", "recorded", "given_back", "warns"),
    [
        ("IDLE+DRAIN+INVALID_REG", LOW, "slurm", "fan", True, True),
        ("IDLE+DRAIN", LOW, "slurm", "fan", True, False),
        ("IDLE+DRAIN", LOW, "slurm", True, False, False),
        ("IDLE+DRAIN", LOW, "root", "fan", False, False),
        ("IDLE+DRAIN", "Prolog error", "slurm", "fan", False, False),
        ("IDLE", LOW, "slurm", "fan", False, False),
    ],
)
def test_only_slurms_refusal_gives_way_to_a_reason(state, reason, by, recorded, given_back, warns, monkeypatch):
    record, slurm = {"others": {"n1": recorded}}, Mock()
    monkeypatch.setattr(verification, "recorded_drains", lambda: record)
    warnings = verification.give_reasons_back(slurm, {"n1": node(state, reason, by, record)})
    assert slurm.attempt.mock_calls == [call("scontrol", "update", "NodeName=n1", "Reason=fan")] * given_back
    assert warnings == [f"n1 has less than its definition says: {LOW}"] * warns
