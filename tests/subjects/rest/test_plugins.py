import pytest

from muster.slurm.version import SlurmVersion
from muster.subjects.rest.resources import plugins_without_database
from tests.support.running_site import bare  # noqa: F401

UNIT = "/etc/systemd/system/slurmrestd.service"


@pytest.mark.parametrize(
    ("release", "plugins"),
    [
        ((22, 5), "v0.0.36,v0.0.37,v0.0.38"),
        ((23, 11), "v0.0.38,v0.0.39,slurmctld"),
        ((24, 5), "v0.0.39,slurmctld"),
        ((24, 11), "slurmctld"),
    ],
)
def test_each_release_loads_what_it_has_for_the_controller(release, plugins):
    assert plugins_without_database(SlurmVersion(*release)).replace("openapi/", "") == plugins


@pytest.mark.parametrize(
    ("more", "loads_all"),
    [
        ({}, False),
        ({"accounting": {}}, True),
        ({"slurm": {"AccountingStorageType": "accounting_storage/slurmdbd"}}, True),
    ],
)
def test_all_plugins_are_loaded_only_with_a_slurmdbd(bare, more, loads_all):  # noqa: F811
    bare.declare({"rest": True, **more}, a="n1")
    diff = next(step["diff"] for step in bare.plan()["steps"] if step["target"] == UNIT)
    assert ("-a rest_auth/jwt 127.0.0.1:6820" in diff) is loads_all
