import pytest

from muster.subjects.daemons.host.return_to_service import load, look, store


def line(state, reason):
    return f"NodeName=n1 State={state} Reason={reason}"


@pytest.mark.parametrize(
    ("state", "reason", "resumed"),
    [
        ("DOWN", "Node unexpectedly rebooted [slurm@1]", True),
        ("DOWN+CLOUD", "Node unexpectedly rebooted [slurm@1]", True),
        ("DOWN", "an old reason : Not responding [slurm@1]", True),
        ("DOWN+NOT_RESPONDING", "Not responding [slurm@1]", False),
        ("DOWN", "Node unexpectedly rebooted [root@1]", False),
        ("DOWN", "repair [slurm@1]", False),
        ("DOWN+DRAIN", "muster: missed an apply : Not responding [slurm@1]", False),
        ("DOWN+CLOUD+POWERED_DOWN", "Not responding [slurm@1]", False),
        ("DOWN+INVALID_REG", "Not responding [slurm@1]", False),
    ],
)
def test_only_a_node_that_slurm_set_down_and_that_answers_is_resumed(state, reason, resumed):
    assert look(line(state, reason), "slurm", {})[0] == (["n1"] if resumed else [])


def test_a_reason_that_was_left_over_on_a_working_node_keeps_no_node_down(tmp_path):
    path = str(tmp_path / "leftovers.json")
    store(path, look(line("IDLE", "fan [root@1]"), "slurm", load(path))[1])
    leftovers = load(path)
    assert look(line("DOWN", "fan [root@1]"), "slurm", leftovers)[0] == ["n1"]
    assert look(line("DOWN", "fan [root@2]"), "slurm", leftovers) == ([], {})
