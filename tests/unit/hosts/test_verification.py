import pytest

from plugins.module_utils import slurm_output, verification


def node(state, reason):
    line = f"NodeName=n1 State={state} SlurmdStartTime=2026-01-01T00:00:00 Reason={reason} [root@2026-01-01T00:00:00]"
    return slurm_output.nodes(line)["n1"]


@pytest.mark.parametrize(
    ("state", "reason", "resumed"),
    [
        ("IDLE+DRAIN", "muster: config change", True),
        ("IDLE+DRAIN", "Low RealMemory (reported:900 < 100.00% of configured:1000)", True),
        ("IDLE+DRAIN+INVALID_REG", "Low socket*core*thread count", False),
        ("IDLE+DRAIN", "Low disk space", False),
        ("IDLE+DRAIN", "muster: maintenance", False),
    ],
)
def test_only_a_drain_that_the_change_has_mended_is_lifted(state, reason, resumed):
    assert verification.may_resume(node(state, reason)) is resumed
