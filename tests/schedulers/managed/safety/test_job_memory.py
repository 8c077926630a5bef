"""On cgroup v1 the next step of a job fails if the job's memory limit has grown."""

import pytest

from tests.support.model_site import pending


def declare(site, memory="1G", cgroup=None, **slurm):
    site.write(
        {"nodes": [{"names": "n1", "memory": memory}], "queues": [{"name": "a", "nodes": "n1"}]}
        | {"cgroup": cgroup or {}, "slurm": slurm}
    )


CAPPED, HALF, LENIENT = (
    {"cgroup": one} for one in ({"MaxRAMPercent": 95}, {"AllowedRAMSpace": 50}, {"AllowedRAMSpace": 110})
)
UNCOUNTED, MORE = {"SelectTypeParameters": "CR_Core"}, {"memory": "2G"}


@pytest.mark.parametrize("layout", ["hybrid", "v2"])
@pytest.mark.parametrize(
    ("first", "then", "target"),
    [
        ({}, LENIENT, "AllowedRAMSpace"),
        (CAPPED, {}, "MaxRAMPercent"),
        ({}, {"cgroup": {"MinRAMSpace": 100}}, "MinRAMSpace"),
        (HALF, {"cgroup": HALF["cgroup"] | {"ConstrainRAMSpace": "no"}}, "ConstrainRAMSpace"),
        (CAPPED, CAPPED | MORE, "n1"),
        (LENIENT, LENIENT | MORE, "n1"),
        (UNCOUNTED, UNCOUNTED | MORE, "n1"),
        ({}, MORE, None),
        ({"cgroup": {"ConstrainSwapSpace": "no"}}, {"cgroup": {"ConstrainSwapSpace": "no", "MinRAMSpace": 100}}, None),
    ],
)
def test_more_memory_for_a_running_job_waits_on_cgroup_v1(site, layout, first, then, target):
    for host in site.hosts.values():
        host.hardware["cgroup"] = layout
    declare(site, **first)
    assert site.apply(allow_mass_removal=True)["exit_code"] == 0
    job = site.slurm.submit("a")
    declare(site, **then)
    assert pending(site.apply()) == ({target: [job.id]} if target and layout == "hybrid" else {})
    assert pending(site.apply(wait="1h")) == {}


def test_a_little_less_memory_waits_too(site):
    job = site.slurm.submit("a")
    site.change(**CAPPED)
    assert pending(site.apply()) == {"MaxRAMPercent": [job.id]}
