from tests.support.model_site import said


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
