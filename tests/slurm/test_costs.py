import pytest

from muster.slurm.catalog import options_of
from muster.slurm.costs import Cost, node_list_cost, setting_cost
from muster.slurm.version import SlurmVersion

NONE, RECONFIGURE, CONTROLLER, ALL, JOBS = Cost
OLD, NEW = SlurmVersion(23, 2), SlurmVersion(23, 11)


@pytest.mark.parametrize("scope", ["slurm", "cgroup", "partition"])
def test_every_option_has_a_cost(scope):
    for option in options_of(scope).values():
        assert option.cost.removesuffix("*") in {"reconfigure", "controller", "all", "jobs"}, option
        assert setting_cost(scope, option.name, "1", "2", OLD) >= setting_cost(scope, option.name, "1", "2", NEW) > NONE


@pytest.mark.parametrize(
    ("key", "old", "new", "before_23_11", "from_23_11"),
    [
        ("AuthType", "auth/munge", "auth/munge", NONE, NONE),
        ("slurmdtimeout", None, "600", RECONFIGURE, RECONFIGURE),
        ("MaxJobCount", "1", "2", CONTROLLER, RECONFIGURE),
        ("PrologSlurmctld", None, "/bin/true", CONTROLLER, RECONFIGURE),
        ("SchedulerParameters", None, "max_script_size=1", CONTROLLER, RECONFIGURE),
        ("GresTypes", None, "gpu", ALL, RECONFIGURE),
        ("SlurmdPort", None, "7000", ALL, ALL),
        ("WarpDrive", None, "on", JOBS, JOBS),
        ("AccountingStorageType", None, "accounting_storage/slurmdbd", CONTROLLER, CONTROLLER),
        ("AccountingStorageType", "accounting_storage/slurmdbd", None, CONTROLLER, CONTROLLER),
        ("AccountingStorageType", "accounting_storage/none", None, RECONFIGURE, RECONFIGURE),
        ("SlurmctldParameters", "cloud_dns", "cloud_dns,Enable_Configless", CONTROLLER, CONTROLLER),
        ("SlurmctldParameters", "enable_configless", "cloud_dns,enable_configless", RECONFIGURE, RECONFIGURE),
        ("ProctrackType", None, "proctrack/linuxproc", JOBS, JOBS),
        ("ProctrackType", None, "proctrack/cgroup", RECONFIGURE, RECONFIGURE),
        ("TaskPlugin", "task/affinity,task/cgroup", "cgroup,affinity", RECONFIGURE, RECONFIGURE),
        ("TaskPlugin", "task/affinity,task/cgroup", "task/cgroup", JOBS, JOBS),
        ("StateSaveLocation", "/a/state", "/b/state", JOBS, JOBS),
        ("StateSaveLocation", "/a/state", "/a/State", JOBS, JOBS),
        ("StateSaveLocation", "/a/state/", "/a/state", RECONFIGURE, RECONFIGURE),
        ("ClusterName", "North", "north", RECONFIGURE, RECONFIGURE),
        ("ClusterName", "north", "south", JOBS, JOBS),
        ("SelectType", "select/cons_res", "select/cons_tres", ALL, ALL),
        ("SelectType", "select/cons_tres", "select/cons_res", JOBS, JOBS),
        ("SelectType", None, "select/cons_tres", JOBS, RECONFIGURE),
    ],
)
def test_slurm_conf_costs(key, old, new, before_23_11, from_23_11):
    assert setting_cost("slurm", key, old, new, OLD) is before_23_11
    assert setting_cost("slurm", key, old, new, NEW) is from_23_11


def test_the_scope_decides_what_a_name_costs():
    assert setting_cost("partition", "SelectTypeParameters", None, "CR_Core", OLD) is RECONFIGURE
    assert setting_cost("cgroup", "ConstrainCores", "no", "yes", OLD) is RECONFIGURE
    assert setting_cost("cgroup", "CgroupPlugin", "cgroup/v1", "cgroup/v2", NEW) is JOBS


def test_a_changed_node_list_restarts_only_old_releases():
    assert (node_list_cost(OLD), node_list_cost(NEW)) == (ALL, RECONFIGURE)


def test_only_the_oldest_release_needs_idle_nodes_to_change_how_usage_is_gathered():
    change = ("slurm", "JobAcctGatherType", None, "jobacct_gather/cgroup")
    assert [setting_cost(*change, version) for version in (SlurmVersion(22, 5), OLD, NEW)] == [JOBS, ALL, RECONFIGURE]
