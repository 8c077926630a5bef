import json

import pytest

from muster.plan.observed import Answer
from muster.schedulers.managed.safety.keys import RECORD
from muster.schedulers.managed.safety.needs import counts
from tests.support.model_site import said

TABLES = {
    "cluster": "alpha",
    "tres": "cpu|\nmem|\nnode|\ngres|gpu",
    "qos": "normal|0|||||||||",
    "association": "root|||1|||||normal|\nlab||root|1|||||normal|\nlab|ada||1|||||normal|",
    "account": "root|root\nlab|lab",
    "user": "ada|lab|None",
    "jobs": "",
}


@pytest.mark.parametrize(
    ("limit", "time", "strands"),
    [
        ({"max_time": "1h"}, "2:00:00", True),
        ({"limits": {"cpus": 2}}, "2:00:00", True),
        ({"limits": {"cpus": 4}, "max_time": "2h"}, "2:00:00", False),
        ({"budget": {"cpu_hours": 7}}, "2:00:00", True),
        ({"budget": {"cpu_hours": 8}}, "2:00:00", False),
        ({"budget": {"billing_hours": 19}}, "2:00:00", True),
        ({"budget": {"billing_hours": 20}}, "2:00:00", False),
        ({"budget": {"cpu_hours": 10**6}}, "UNLIMITED", True),
        ({"budget": {"gpu_hours": 0}}, "UNLIMITED", False),
    ],
)
def test_a_lower_limit_in_accounting_is_refused_if_it_strands_a_job(site, limit, time, strands):
    job = site.submit("a", Account="lab", QOS="normal", TimeLimit=time, NumCPUs=4, **{"tres-alloc": "billing=10"})
    own = site.answers
    site.answers = lambda queries: own(queries) | {f"accounting {k}": Answer(0, v, "") for k, v in TABLES.items()}
    site.change(accounting={"accounts": [{"name": "lab", "users": "ada"} | limit]})
    assert (f"strand job {job.id}" in said(site.plan(), "refusals")) == strands


@pytest.mark.parametrize(("hours", "strands"), [(7, True), (8, False)])
def test_a_sites_first_accounts_are_refused_before_any_change_if_they_strand_a_job(site, hours, strands):
    job = site.submit("a", TimeLimit="2:00:00", NumCPUs=4)
    first = {"name": "lab", "users": "ada", "budget": {"cpu_hours": hours}}
    site.change(accounting={"accounts": [first, {"name": "other", "users": "ada", "max_time": "1m"}]})
    assert (f"strand job {job.id}" in said(site.plan(), "refusals")) == strands


@pytest.mark.parametrize(("cpus", "strands"), [(15, True), (16, False)])
def test_a_job_for_a_whole_node_counts_all_of_its_cpus(site, cpus, strands):
    job = site.submit("a", OverSubscribe="NO")
    site.change(accounting={"accounts": [{"name": "lab", "users": "ada", "limits": {"cpus": cpus}}]})
    assert (f"strand job {job.id}" in said(site.plan(), "refusals")) == strands


@pytest.mark.parametrize("text", ["gres:gpu:a100:2", "gres/gpu:a100:2", "gres/gpu:a100=2", "gpu:a100:2(S:0)"])
def test_every_releases_spelling_of_a_resource_is_read(text):
    assert counts(text) == (("gpu:a100", 2),)


def test_accounting_may_be_turned_off_under_jobs_but_keeps_its_database(site):
    site.secrets["database"] = b"text"
    site.change(accounting={})
    site.apply(tags=("hosts",))
    assert json.loads(site.state)["memory"][RECORD]["accounting.database.name"]
    site.slurm.submit("a")
    site.change(accounting={"database": {"name": "other"}})
    assert "accounting.database.name" in said(site.plan(), "refusals")
    site.change()
    assert site.plan()["refusals"] == []
