import pytest

from muster.schedulers.managed.plan.kept_queues import updates
from muster.slurm.model import Partition, SlurmConfig


def config(flags, **options):
    return SlurmConfig(settings={"ReconfigFlags": flags}, partitions={"a": Partition(("n1",), options)})


def settings(earlier, new):
    return [setting for operation in updates(earlier, new) for setting in operation["argv"][3:]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", []), ("KeepPartState", ["State=DRAIN"]), ("keeppartinfo", ["MaxNodes=UNLIMITED", "State=DRAIN"])],
)
def test_only_what_slurm_keeps_is_set_again(flags, expected):
    assert settings([config(flags, MaxNodes="2")], config(flags, State="DRAIN")) == expected


def test_a_queue_that_the_file_does_not_change_is_left_as_the_admin_set_it():
    same = config("KeepPartInfo", MaxNodes="2", State="UP")
    assert settings([same], same) == []


def test_what_a_killed_run_wrote_and_did_not_set_is_set():
    written, verified = config("KeepPartInfo", MaxNodes="2"), config("KeepPartInfo")
    assert settings([written, verified], written) == ["MaxNodes=2"]


def test_a_default_time_that_follows_the_limit_is_lowered_with_it():
    found = settings([config("KeepPartInfo", MaxTime="02:00:00")], config("KeepPartInfo", MaxTime="01:00:00"))
    assert sorted(found) == ["DefaultTime=01:00:00", "MaxTime=01:00:00"]
