from tests.support.model_site import said
from tests.support.usage import node


def test_a_pending_removal_shows_with_its_jobs(site):
    site.declare(a="n[1-4]", old="n1")
    site.apply()
    job = site.slurm.submit("old")
    site.declare(a="n[1-4]")
    site.apply()
    (report,) = site.apply(job="status")["reports"]
    assert report["removals"] == [{"kind": "queue", "target": "old", "jobs": [job.id]}]
    assert {queue["name"]: queue["state"] for queue in report["queues"]} == {"a": "UP", "old": "DRAIN"}
    assert {module for module, _ in site.calls} == {"observe"}


def test_a_dead_controller_is_a_failure_and_not_an_empty_cluster(site):
    site.slurm.up = False
    outcome = site.apply(job="status")
    assert outcome["exit_code"] == 1 and outcome["reports"] == [] and "ctl: is dead" in said(outcome, "errors")


def test_it_shows_who_runs_which_release_but_not_what_a_node_ran_before_it_was_off(site):
    site.controller.version = "22.05.8-4+deb12u3"
    shown = {"n1": ("IDLE", "22.05.8"), "n2": ("MIXED", "22.05.2"), "n3": ("IDLE+POWERED_DOWN", "21.08.5")}
    site.node_lines = "".join(node(name, f"{state} Version={version}") for name, (state, version) in shown.items())
    (report,) = site.apply(job="status")["reports"]
    assert [tuple(item.values()) for item in report["versions"]] == [
        ("slurmctld", "22.05.8", "ctl"),
        ("slurmd", "22.05.8", "n1"),
        ("slurmd", "22.05.2", "n2"),
    ]
