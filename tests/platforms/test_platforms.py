"""Which row a system gets, and whose packages of Slurm a host keeps or is given."""

import pytest

from muster.platforms import PLATFORMS, find_platform, known_platform
from tests.support.model_site import ModelSite

ROCKY = {"id": "rocky", "version": "9.4", "title": "Rocky Linux 9.4"}


@pytest.fixture
def site(tmp_path):
    return ModelSite(tmp_path)


def having(host, *names):
    host.packages |= {name: {"version": "22.05.8", "held": False} for name in names}


def slurms(host):
    return {name for name in host.packages if "slurm" in name}


@pytest.mark.parametrize(
    ("system", "row", "is_known"),
    [
        (("ubuntu", "22.04"), "ubuntu-22.04", True),
        (("ubuntu", "24.10"), "ubuntu-24.04", False),
        (("ubuntu", "20.04"), "ubuntu-22.04", False),
        (("rocky", "10.0"), "el-10", True),
        (("almalinux", "8.10"), "el-8", True),
        (("rhel", "11.0"), "el-10", False),
        (("debian", "11"), "debian-12", False),
        (("debian", "forky"), "debian-14", True),
        (("debian", ""), "debian-14", False),
        (("pop", "22.04", ["ubuntu", "debian"]), "ubuntu-22.04", False),
        (("linuxmint", "21.3", ["ubuntu", "debian"]), "ubuntu-24.04", False),
        (("eurolinux", "8.9", ["rhel", "fedora"]), "el-8", False),
        (("fedora", "42"), "el-10", False),
    ],
)
def test_a_system_gets_the_nearest_row(system, row, is_known):
    assert (find_platform(*system).name, bool(known_platform(*system[:2]))) == (row, is_known)


@pytest.mark.parametrize("row", PLATFORMS, ids=lambda row: row.name)
def test_every_row_can_be_managed_with_no_warning(site, row):
    for host in (site.controller, site.hosts["n1"]):
        host.system = {"id": row.ids[0], "version": row.name.partition("-")[2], "title": row.name}
    site.declare({"mpi": True, "health": True, "monitoring": True, "firewall": True}, a="n1")
    outcome = site.apply()
    assert (outcome["exit_code"], outcome["warnings"]) == (0, [])
    assert f"exec {row.python} " in site.hosts["n1"].texts["/usr/local/sbin/muster-health"]


def test_an_unknown_system_is_managed_and_named_in_a_warning(site):
    site.hosts["n1"].system = {"id": "ubuntu", "version": "26.04", "title": "Ubuntu 26.04"}
    site.declare(a="n1")
    outcome = site.apply()
    assert outcome["exit_code"] == 0
    assert outcome["warnings"] == [
        "warning: alpha: n1: Muster does not know Ubuntu 26.04, and treats it as ubuntu-24.04"
    ]


def test_each_host_keeps_its_maker_and_a_bare_one_follows_the_controller_if_it_can(site):
    having(site.controller, "slurm-smd")
    having(site.hosts["n1"], "slurm-client")
    site.hosts["n2"].repository.append("slurm-smd")
    site.declare({"rest": True}, a="n[1-3]")
    site.apply()
    assert slurms(site.controller) == {"slurm-smd", "slurm-smd-client", "slurm-smd-slurmctld", "slurm-smd-slurmrestd"}
    assert slurms(site.hosts["n2"]) == {"slurm-smd", "slurm-smd-client", "slurm-smd-slurmd"}
    assert slurms(site.hosts["n1"]) == slurms(site.hosts["n3"]) == {"slurmd", "slurm-client"}


def test_names_for_one_kind_of_host_decide_the_maker_of_the_rest(site):
    site.declare({"packages": {"slurm": {"names": {"login": "slurm-smd-client"}}}}, a="n1")
    site.apply()
    assert slurms(site.hosts["n1"]) == {"slurm-smd", "slurm-smd-client", "slurm-smd-slurmd"}


@pytest.mark.parametrize(
    ("base", "daemon", "rotates"),
    [("slurm-libs", "slurm-slurmd", False), ("slurm", "slurm-slurmd", True), ("slurm-ohpc", "slurm-slurmd-ohpc", True)],
)
def test_on_el_logs_rotate_unless_the_packages_see_to_it(site, base, daemon, rotates):
    node = site.hosts["n1"]
    node.system = ROCKY
    having(node, base)
    site.declare(a="n1")
    site.apply()
    assert (daemon in node.packages, "/etc/logrotate.d/slurmd" in node.texts) == (True, rotates)
