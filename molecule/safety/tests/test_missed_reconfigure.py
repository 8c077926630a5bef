"""Slurm sends a reconfigure once. A node that misses it must not be left with the old settings."""

import pytest

SCONTROL = """#!/bin/sh
[ "$1" = reconfigure ] || exec /usr/bin/scontrol.real "$@"
ip route add blackhole {address}
/usr/bin/scontrol.real reconfigure
status=$?
sleep 3
ip route del blackhole {address}
exit $status
"""


@pytest.mark.parametrize("configless", [False, True])
def test_a_node_that_was_cut_off_does_not_look_for_a_prolog_that_has_gone(site, configless):
    site.path.with_name("hook").write_text("#!/bin/sh\n")
    with site.editing() as config:
        config |= {"configless": configless, "prolog": "hook"}
    site.apply()
    with site.editing() as config:
        del config["prolog"]
    site.controller.check_output("mv /usr/bin/scontrol /usr/bin/scontrol.real")
    try:
        site.upload("ctl", "/usr/bin/scontrol", SCONTROL.format(address=site.lab.hosts()["n2"]))
        site.controller.check_output("chmod 755 /usr/bin/scontrol")
        site.apply()
    finally:
        site.controller.check_output("mv /usr/bin/scontrol.real /usr/bin/scontrol")
    assert (
        site.host("lg").check_output("runuser -u ada -- srun --nodelist=n2 --chdir=/ --immediate=60 hostname") == "n2"
    )
