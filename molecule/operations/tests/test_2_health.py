from tests.support.site import eventually


def await_node(site, node, state):
    eventually(lambda: site.node_state(node) == state, f"{node} being {state!r}")


def test_a_node_that_loses_a_gpu_is_drained_until_it_is_back(site):
    site.host("n2").check_output("mv /dev/nvidia1 /dev/lost")
    await_node(site, "n2", "drained health check: GPU: /dev/nvidia1 is missing")
    site.host("n2").check_output("mv /dev/lost /dev/nvidia1")
    await_node(site, "n2", "idle none")


def test_the_admins_script_drains_and_the_admins_drain_stays(site):
    n1, act = site.host("n1"), "/usr/local/lib/muster/health/act"
    n1.check_output("echo 'fan 3 is $(stuck)' >/var/tmp/broken")
    await_node(site, "n1", "drained health check: not-broken.sh: fan 3 is $(stuck)")
    assert n1.run("muster-health").rc == 1

    site.controller.check_output("scontrol update NodeName=n1 State=DRAIN Reason='waits for a fan'")
    # It says nothing while slurmd's own run of it is under way.
    eventually(lambda: "fan 3" in n1.check_output(act), "a failed check")
    n1.check_output("rm /var/tmp/broken")
    eventually(lambda: n1.check_output(act) == "healthy", "a passed check")
    assert site.node_state("n1") == "drained waits for a fan"
    site.controller.check_output("scontrol update NodeName=n1 State=UNDRAIN")
