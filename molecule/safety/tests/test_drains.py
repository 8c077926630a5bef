"""The admin's drains stand, and a dead node fails no run."""

import json
import re
import time

import pytest

from tests.support.site import SHORTEST_BOOT, actions, eventually

LEFTOVERS = "/var/lib/muster-return-to-service/leftovers.json"
BOOTED = "/etc/default/slurmd"


def set_state(site, node, state, reason):
    site.controller.check_output("scontrol update NodeName=%s State=%s Reason=%s", node, state, reason)


def shown(site, node, field):
    words = site.controller.check_output("scontrol -o show node %s", node).split()
    return next(word.partition("=")[2] for word in words if word.startswith(f"{field}="))


def boot(site, node):
    """Until it has registered. A lab host has the machine's uptime, so it takes `slurmd -b` to show Slurm a boot."""
    before = shown(site, node, "SlurmdStartTime")
    if site.lab.is_running(node):
        site.upload(node, BOOTED, "SLURMD_OPTIONS=-b\n")
        site.lab.stop_host(node)
        time.sleep(SHORTEST_BOOT)
    site.lab.start_host(node)
    eventually(lambda: shown(site, node, "SlurmdStartTime") not in (before, "None"), f"{node}'s registration")
    site.host(node).check_output("rm -f %s", BOOTED)


def runs_a_job(site, node):
    site.await_state(site.submit("true", f"--nodelist={node}"), "COMPLETED")


@pytest.fixture(autouse=True)
def in_service(site, as_declared):
    yield
    for node in ("n1", "n2"):
        if not site.lab.is_running(node):
            boot(site, node)
        if site.node_state(node).startswith(("drain", "down")):
            site.controller.check_output("scontrol update NodeName=%s State=RESUME", node)


def test_an_admins_drain_stands_whatever_its_text(site):
    for reasons in (
        ("Low RealMemory: DIMM being replaced", "gres/gpu 3 has ECC errors"),
        ("muster: config change", "Not responding"),
    ):
        for node, reason in zip(("n1", "n2"), reasons, strict=True):
            set_state(site, node, "DRAIN", reason)
        output = site.apply().output
        assert "Nothing to do" in output and f"n1 is drained ({reasons[0]})" in output
        assert [site.node_state(node) for node in ("n1", "n2")] == [f"drained {reason}" for reason in reasons]


def test_a_wrong_definition_of_a_drained_node_is_taken_back_and_its_reason_stands(site):
    set_state(site, "n2", "DRAIN", "fan is loud")
    with site.editing() as config:
        config["nodes"] = [{"names": "n2", "gpus": {"count": 2}, "gres_conf": [{"Name": "fpga"}]}]
    assert "n2 has less than its definition says: gres/gpu count" in site.apply(expect=1).stderr
    assert "fpga" not in site.slurm_files("ctl")
    assert site.node_state("n2") == "drained fan is loud"


def test_a_node_that_the_admin_set_down_stays_down_after_a_boot_and_a_healthy_one_returns(site):
    set_state(site, "n2", "DOWN", "repair")
    boot(site, "n2")
    # Slurm 24.11 may still show an earlier test's reason, which the service has to have seen on the working node.
    stamp = re.search(r"@(\S+)\]", site.controller.check_output("scontrol -o show node n1"))
    eventually(lambda: not stamp or stamp[1] in site.controller.run("cat %s", LEFTOVERS).stdout, "the service's look")
    boot(site, "n1")
    runs_a_job(site, "n1")
    assert "resuming n1" in site.controller.check_output("journalctl -u muster-return-to-service")
    assert site.node_state("n2") == "down repair"

    with site.editing() as config:
        config["slurm"]["KillWait"] = 31
    site.apply()
    assert site.node_state("n2") == "down repair"


def test_a_node_that_is_off_and_set_down_is_a_warning(site):
    site.lab.stop_host("n2")
    set_state(site, "n2", "DOWN", "repair")
    site.add_queue("b", "n1")

    plan = json.loads(site.muster("plan", "--json", "--exit-code", expect=3).stdout)
    assert ("add-queue", "b") in actions(plan) and not plan["errors"]
    assert "warning: safe: n2 is down (repair)" in site.apply().output
    assert "warning: safe: n2 is down (repair)" in site.muster("maintain", "--nodes", "n1", "--no-upgrade").output
    runs_a_job(site, "n1")


def test_a_node_takes_no_job_until_it_has_caught_up(site):
    site.lab.stop_host("n2")
    with site.editing() as config:
        config["nodes"] = [{"names": "n2", "out_of_service": "RMA 1234"}]
        config["slurm"]["KillWait"] = 31
    assert "n2 is marked out of service (RMA 1234)" in site.apply().output
    boot(site, "n2")
    job = site.submit("grep KillWait=31 /etc/slurm/slurm.conf", "--nodelist=n2")
    runs_a_job(site, "n1")
    assert site.job(job) == "PENDING" and site.node_state("n2").endswith("RMA 1234")

    with site.editing() as config:
        del config["nodes"]
    site.apply()
    site.await_state(job, "COMPLETED")


def test_a_queue_keeps_its_defaults_when_it_gains_a_node_that_is_not_up(site):
    def default_memory():
        return [word for word in site.controller.check_output("scontrol show partition a").split() if "DefMem" in word]

    before = default_memory()
    with site.editing() as config:
        config["queues"][0]["nodes"] = "n[1-2],absent1"
    assert "absent1: cannot be reached" in site.apply(expect=1).output
    assert default_memory() == before and before[0].startswith("DefMemPerCPU=")
