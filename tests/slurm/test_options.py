from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.slurm.catalog import options_of
from muster.slurm.options import LIST_OPTIONS, Scope, canonical, check
from muster.slurm.version import RELEASES, SlurmVersion

SCOPES = get_args(Scope)


def finding(scope, setting, version):
    return check(scope, *setting.split("=", 1), SlurmVersion.parse(version) if version else None)


@pytest.mark.parametrize(
    ("scope", "key", "name"),
    [
        ("slurm", "usepam", "UsePAM"),
        ("slurm", "DEFCPUPERGPU", "DefCpuPerGPU"),
        ("slurm", "fastschedule", "FastSchedule"),
        ("node", "procs", "CPUs"),
        ("node", "Feature", "Features"),
        ("partition", "Shared", "OverSubscribe"),
        ("gres", "files", "File"),
        ("slurm", "MaxTime", None),
    ],
)
def test_canonical(scope, key, name):
    assert canonical(scope, key) == name


@pytest.mark.parametrize(
    ("scope", "setting", "version"),
    [
        ("slurm", "slurmdtimeout=65535", "22.05"),
        ("slurm", "MaxJobCount=100K", "24.11"),
        ("slurm", "FirstJobId=0x10", "24.11"),
        ("slurm", "SelectType=select/cons_res", "23.02"),
        ("slurm", "SelectType=select/home_made", "24.11"),
        ("slurm", "PreemptParameters=send_user_signal", "23.02"),
        ("slurm", "PreemptParameters=send_user_signal", None),
        ("slurm", "TopologyPlugin=topology/block", "23.11"),
        ("slurm", "MetricsType=metrics/openmetrics", "27.05"),
        ("partition", "MaxNodes=UNLIMITED", "22.05"),
        ("partition", "MaxTime=2-0", None),
        ("partition", "Hidden=Up", None),
        ("cgroup", "MaxRAMPercent=97.5", "26.05"),
        ("slurmdbd", "PurgeJobAfter=12months", "22.05"),
    ],
)
def test_good_settings_pass(scope, setting, version):
    assert finding(scope, setting, version) is None


@pytest.mark.parametrize(
    ("scope", "setting", "version", "words"),
    [
        ("slurm", "SlurmdTimout=1", None, "did you mean SlurmdTimeout?"),
        ("slurm", "SlurmctldParams=x", "27.05", "did you mean SlurmctldParameters?"),
        ("partition", "max_time=1", None, "did you mean MaxTime?"),
        ("partition", "MaxTmie=1", None, "did you mean MaxTime?"),
        ("slurm", "MaxTime=1", None, "is a partition option"),
        ("slurm", "WarpDrive=on", "24.11", "not a slurm.conf option in Slurm 24.11"),
        ("slurm", "A\nNodeName=x", "27.05", "cannot be the name"),
        ("slurm", "WarpDrive=x\nNodeName=x", "27.05", "a newline"),
        ("slurm", "FastSchedule=0", None, "refuse FastSchedule=0"),
        ("slurm", "AccountingStoreJobComment=yes", None, "use AccountingStoreFlags=job_comment"),
        ("slurm", "SlurmctldPlugstack=x", "23.02", "23.02 and later refuse"),
        ("slurm", "TaskPluginParam=Sched", "22.05", "refuse TaskPluginParam=Sched"),
        ("slurm", "SelectType=select/cons_res", "23.11", "23.11 and later refuse SelectType=select/cons_res; use"),
        ("slurm", "TopologyPlugin=topology/block", "23.02", "needs Slurm 23.11"),
        ("slurm", "PrologTimeout=5", "24.11", "needs Slurm 25.05"),
        ("slurm", "NamespaceType=namespace/tmpfs", "25.05", "use JobContainerType"),
        ("cgroup", "ConstrainKmemSpace=no", "23.11", "23.11 and later refuse"),
        ("gres", "AutoDetect=nvidia", "24.05", "needs Slurm 24.11"),
        ("slurm", "SlurmdTimeout=10m", None, "a whole number"),
        ("slurm", "SlurmdTimeout=1k", None, "a whole number"),
        ("slurm", "SlurmdTimeout=-1", None, "a whole number"),
        ("slurm", "SlurmdTimeout=09", None, "leading zero"),
        ("slurm", "SlurmdTimeout=65536", None, "up to 65535"),
        ("slurm", "KillOnBadExit=YES", None, "1 for yes"),
        ("slurm", "PriorityMaxAge=7d", None, "like 7-00:00:00"),
        ("cgroup", "ConstrainCores=on", None, "yes or no"),
        ("cgroup", "MaxRAMPercent=95%", None, "a number"),
    ],
)
def test_errors(scope, setting, version, words):
    found = finding(scope, setting, version)
    assert found.level == "error"
    assert words in found.message


@pytest.mark.parametrize(
    ("scope", "setting", "version", "words"),
    [
        ("slurm", "WarpDrive=on", None, "not checked"),
        ("slurm", "WarpDrive=on", "26.11", "not checked"),
        ("slurm", "QuantumParameters=x", "26.11", "not checked"),
        ("node", "ResumeTimeout=5", "26.11", "not checked"),
        ("slurm", "FastSchedule=1", "24.11", "ignore FastSchedule"),
        ("slurm", "SelectType=select/cons_res", None, "use select/cons_tres"),
        ("slurm", "PrologTimeout=5", None, "needs Slurm 25.05"),
        ("slurm", "SlurmctldParameters=cloud_dns,Cloud_Reg_Addrs", "23.11", "ignore"),
        ("slurm", "JobContainerType=job_container/tmpfs", "25.11", "use NamespaceType"),
        ("cgroup", "CgroupAutomount=yes", "23.11", "ignore CgroupAutomount"),
    ],
)
def test_warnings(scope, setting, version, words):
    found = finding(scope, setting, version)
    assert found.level == "warning"
    assert words in found.message


@pytest.mark.parametrize("scope", SCOPES)
def test_the_catalog_is_consistent(scope):
    for option in options_of(scope).values():
        assert option.kind in {"text", "bool", "u16", "u32", "u64", "float", "time", "flag", "line"}, option
        assert option.since in (None, *RELEASES[1:]), option
        successor = option.use.partition("=")[0]
        assert not successor or successor in (canonical(scope, successor), canonical("slurm", successor)), option


def test_list_options_are_spelt_canonically():
    assert {canonical("slurm", key) for key in LIST_OPTIONS} == LIST_OPTIONS


@given(st.data(), st.sampled_from(SCOPES), st.text(max_size=8) | st.integers().map(str))
def test_with_no_version_an_error_is_one_on_every_release(data, scope, value):
    key = data.draw(st.sampled_from(sorted(options_of(scope))))
    levels = [getattr(check(scope, key, value, version), "level", None) for version in (None, *RELEASES)]
    assert (levels[0] == "error") == (set(levels[1:]) == {"error"})
