"""The files of this folder run in the order of their names, on one lab."""

import os
from pathlib import Path

import pytest
import yaml

SCENARIO = Path(__file__).parents[1]


def add_settings(config):
    del config["queues"][0]["default"]
    for key, value in yaml.load((SCENARIO / "additions.yml").read_text(), yaml.BaseLoader).items():
        config[key] = config.get(key, []) + value if isinstance(value, list) else value


@pytest.fixture(scope="session")
def shared_server(site):
    """The server with lock-out, accounting, containers, the rules for jobs, and two nodes that are no login hosts."""
    if os.environ.get("MUSTER_LAB_OS") == "debian-13" and not os.environ.get("MUSTER_LONG"):
        pytest.skip("on a second Slurm release this takes MUSTER_LONG=1")
    with site.editing() as config:
        if "gpu" not in config:
            add_settings(config)
    site.lab_up()
    site.controller.check_output("mkdir -p /raid && echo weights > /raid/model")
    site.host("g1").check_output("mkdir -p /scratch/2024")
    return site.apply()


@pytest.fixture(autouse=True)
def idle(site):
    yield
    site.controller.run("scancel --user=ada")
    site.await_no_jobs()
