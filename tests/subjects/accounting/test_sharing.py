from hashlib import sha256

import pytest

from muster.plan.context import PlanContext
from muster.plan.observed import ControllerView, HostView, Job, Live, Observed
from muster.plan.options import Options
from muster.render.facts import Facts
from muster.site.load import load
from muster.subjects.accounting.plan.sharing import plan_key
from muster.subjects.accounting.resources import ROLE
from muster.subjects.munge.resources import KEY_FILE

SITE = """
name: north
controller: ctl
addresses: {ctl: 192.0.2.2}
queues: [{name: batch, nodes: n1}]
accounting: {slurmdbd: {DbdPort: 7000}}
additional_clusters: [{name: south, controller: ctl2, queues: [{name: q, nodes: s1}], accounting: {shared: true}}]
"""
HOST = {
    "system": {"id": "debian", "version": "12"},
    "slurm": {"installed": "22.05", "offered": {}},
    "packages": {},
    "users": {},
    "groups": {},
}


@pytest.fixture
def south():
    return load(SITE.encode()).clusters[1]


@pytest.fixture
def plan(south):
    def make(on_disk, copy, main, jobs=()):
        host = HostView(HOST | {"paths": {KEY_FILE: {"digest": sha256(on_disk).hexdigest()}}})
        controller = ControllerView(live=Live(True, {}, {}, jobs), secrets={"munge": copy})
        observed = Observed({"ctl2": host}, controller=controller, secrets={"munge": main} if main else {})
        return plan_key(PlanContext(south, observed, Options()))

    return make


def test_it_points_at_the_main_clusters_slurmdbd_and_has_no_password(south):
    settings = ROLE.slurm_settings(south, Facts())
    assert (settings["AccountingStorageHost"], settings["AccountingStoragePort"]) == ("192.0.2.2", "7000")
    assert ROLE.secrets(south) == {}


def test_its_key_is_not_changed_under_jobs(plan):
    assert "rotate-key --cluster south" in plan(b"own", b"own", b"main", (Job("1", "RUNNING", ("q",)),)).refusals[0]
    assert not plan(b"own", b"own", b"main").refusals


def test_the_copy_is_made_only_from_the_main_clusters_key(plan):
    assert plan(b"own", b"own", b"main").work[0].stages == ()
    assert plan(b"main", b"own", b"main").work[0].stages
    assert plan(b"main", b"main", b"main").work == ()


def test_a_run_without_the_main_cluster_never_goes_back_to_an_old_key(plan):
    assert "apply both clusters together" in plan(b"new", b"old", None).errors[0]
    assert plan(b"new", b"new", None).errors == ()
