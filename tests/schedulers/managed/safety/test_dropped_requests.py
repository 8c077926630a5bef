import pytest

from tests.support.model_site import ModelSite

IMPORTED = {
    "nodes": [{"names": "n[1-2]", "cpus": 1}],
    "defaults": "slurm",
    "topology": {"switches": [{"name": "top", "nodes": "n[1-2]"}]},
}
RESTART = {"slurm": {"SlurmctldParameters": "enable_configless"}}


@pytest.mark.parametrize(
    ("settings", "release", "change", "has_job", "is_warned"),
    [
        (IMPORTED, "22.05", {}, True, True),
        (IMPORTED, "24.11", {}, True, False),
        (IMPORTED, "24.11", RESTART, True, True),
        (IMPORTED, "22.05", RESTART, False, False),
        ({}, "22.05", RESTART, True, False),
    ],
)
def test_a_host_that_will_have_no_nft_is_named_where_a_job_could_suffer(
    tmp_path, settings, release, change, has_job, is_warned
):
    site = ModelSite(tmp_path, release)
    site.declare(settings, a="n[1-2]")
    assert site.apply()["errors"] == []
    if has_job:
        site.slurm.submit("a")
    for name in ("ctl", "n2"):
        site.hosts[name].system["lacks"] = ["nftables"]
    site.declare(settings | change, a="n[1-2]", b="n2")
    assert str(site.plan()["warnings"]).count("ctl: without nft") == is_warned
