import pytest

from muster.config.under_jobs import by_key
from muster.registry import REGISTRY
from muster.schedulers.managed.safety.keys import schema_keys
from muster.slurm.catalog import options_of
from muster.slurm.under_jobs import BY_VALUE, Hurts, hurts
from muster.slurm.version import SlurmVersion

NOTHING, STALE, STARTED, ALL = Hurts
VERSION = SlurmVersion(24, 11)


def test_every_config_key_has_one_entry_and_every_entry_a_key():
    """A new key goes into `under_jobs` of its subject, or of schedulers/managed/subject.py."""
    entries = [key for subject in REGISTRY.subjects for key, _ in by_key(subject.under_jobs)]
    assert sorted(entries) == sorted(schema_keys(REGISTRY.schema))


@pytest.mark.parametrize("scope", ["slurm", "node", "partition", "cgroup", "gres", "slurmdbd"])
def test_every_slurm_option_has_an_entry(scope):
    for option in options_of(scope).values():
        assert option.under_jobs in {"safe", "fit", "hosts", "started", "idle", "limit", "value"}, option
        by_value = (scope, option.name) in BY_VALUE or option.name == "JobAcctGatherType"
        assert by_value == (option.under_jobs == "value"), option
        assert option.cost != "jobs" or option.under_jobs in {"started", "idle"}, option


@pytest.mark.parametrize(
    ("scope", "key", "old", "new", "expected"),
    [
        ("slurm", "WarpDrive", None, "on", ALL),
        ("slurm", "SlurmdPort", None, "6818", NOTHING),
        ("slurm", "SlurmdPort", None, "6828", STARTED),
        ("slurm", "SlurmdTimeout", "600", None, NOTHING),
        ("slurm", "SlurmdTimeout", None, "1", ALL),
        ("slurm", "SlurmdTimeout", "1", "2", NOTHING),
        ("slurm", "SlurmdTimeout", None, "0", NOTHING),
        ("slurm", "OverTimeLimit", None, "UNLIMITED", NOTHING),
        ("slurm", "OverTimeLimit", "UNLIMITED", "60", ALL),
        ("slurm", "VSizeFactor", "0", "110", ALL),
        ("slurm", "JobAcctGatherParams", "UsePss", "UsePss,OverMemoryKill", ALL),
        ("slurm", "JobAcctGatherParams", "OverMemoryKill", None, NOTHING),
        ("slurm", "RequeueExitHold", None, "0", ALL),
        ("slurm", "PrologFlags", None, "Contain", STALE),
        ("slurm", "SrunPortRange", None, "60001-63000", NOTHING),
        ("slurm", "SrunPortRange", None, "60001-60005", ALL),
        ("slurm", "PreemptMode", "SUSPEND,GANG", "REQUEUE", STARTED),
        ("cgroup", "AllowedRAMSpace", None, "1", ALL),
        ("cgroup", "ConstrainRAMSpace", "yes", "no", NOTHING),
        ("cgroup", "ConstrainRAMSpace", "no", "yes", ALL),
        ("node", "State", None, "DOWN", STARTED),
        ("partition", "PreemptMode", "REQUEUE", "CANCEL", STARTED),
    ],
)
def test_what_a_change_hurts(scope, key, old, new, expected):
    assert hurts(scope, key, old, new, VERSION) is expected
