import pytest

from tests.support.model_site import CONF, said, steps

IMPORTED = {"defaults": "slurm", "nodes": [{"names": "n[1-2]", "cpus": 1}]}


def set_clock(host, seconds):
    observe = host.observe

    def skewed(name):
        reply = observe(name)
        reply["system"]["time"] += seconds
        return reply

    host.observe = skewed


def test_a_plain_cluster_gets_no_command_to_check_and_no_port_range(site):
    site.declare(a="n[1-2]")
    site.apply()
    assert not any(host.checks for host in site.hosts.values())
    assert "SrunPortRange" not in site.files[CONF]
    assert "--signal=SIGUSR2 slurmd.service" in site.hosts["n1"].texts["/etc/logrotate.d/slurmd"]


@pytest.mark.parametrize("settings", [IMPORTED, {"firewall": False, "keep_time": False}])
def test_nothing_comes_unasked_or_when_declined(site, settings):
    site.hosts["n1"].system |= {"firewall": True, "lacks": ["chrony"]}
    site.declare(settings, a="n[1-2]")
    planned = steps(site.plan())
    assert ("install-package", "slurmd") in planned
    assert not [target for _, target in planned if "port" in target or "chrony" in target]


def test_only_a_host_without_a_time_service_gets_chrony(site):
    site.hosts["n2"].system["lacks"] = ["chrony"]
    site.declare(a="n[1-2]")
    assert [step["hosts"] for step in site.plan()["steps"] if step["target"] == "chrony"] in (["n2"], [["n2"]])


def test_a_clock_that_would_break_munge_is_named(site):
    site.declare(a="n[1-2]")
    site.apply()
    set_clock(site.hosts["n2"], -600)
    outcome = site.apply()
    assert outcome["exit_code"] == 1
    assert "n2: the clock is about 10 min behind ctl's" in str(outcome)
    assert "n1" not in said(outcome, "errors")


def test_hosts_that_agree_with_each_other_are_in_step_whatever_the_admins_clock_says(site):
    site.declare(a="n[1-2]")
    for name in ("ctl", "n1", "n2"):
        set_clock(site.hosts[name], 3600)
    assert site.apply()["exit_code"] == 0


def test_only_hosts_with_a_daemon_get_nftables(site):
    site.declare({"login": "n3"}, a="n[1-2]")
    for name in ("ctl", "n2", "n3"):
        site.hosts[name].system["lacks"] = ["nftables"]
    assert [step["hosts"] for step in site.plan()["steps"] if step["target"] == "nftables"] == ["ctl,n2"]
