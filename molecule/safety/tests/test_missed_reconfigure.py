"""Slurm sends a reconfigure once. A node that misses it must not be left with the old settings."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.site import eventually

GIVES_UP_SECONDS = 12


@pytest.mark.parametrize("configless", [False, True])
def test_a_node_that_was_cut_off_does_not_look_for_a_prolog_that_has_gone(site, configless):
    site.path.with_name("hook").write_text("#!/bin/sh\n")
    with site.editing() as config:
        config |= {"configless": configless, "prolog": "hook"}
    site.apply()
    with site.editing() as config:
        del config["prolog"]

    def is_switched():
        return "jobs/prolog" not in site.controller.run("scontrol show config").stdout

    route = f"blackhole {site.lab.hosts()['ctl']}"
    site.host("n2").check_output(f"ip route add {route}")
    with ThreadPoolExecutor(1) as pool:
        applying = pool.submit(site.apply)
        try:
            eventually(is_switched, "the new slurm.conf")
            time.sleep(GIVES_UP_SECONDS)
        finally:
            site.host("n2").check_output(f"ip route del {route}")
        applying.result()
    site.await_state(site.submit("srun true", "--nodelist=n2", "--no-requeue"), "COMPLETED")
    assert site.node_state("n2") in ("idle none", "completing none")
