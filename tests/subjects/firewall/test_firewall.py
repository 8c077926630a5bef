from tests.support.model_site import CONF, steps


def test_a_firewall_gets_each_hosts_ports_and_srun_a_range(site):
    site.hosts["n1"].system["firewall"] = True
    site.declare({"slurm": {"SlurmdPort": 7000}}, a="n[1-2]")
    site.apply()
    assert set(site.hosts["n1"].checks) == {"open port 7000", "open port 60001-63000"}
    assert set(site.controller.checks) == {"open port 6817", "open port 60001-63000"}
    assert "SrunPortRange=60001-63000" in site.files[CONF]
    site.hosts["n1"].reachable = False
    assert steps(site.plan(), "undo") == []
