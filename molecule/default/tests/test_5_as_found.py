import pytest

from tests.support.site import actions

EXPORTER = "prometheus-node-exporter"


def test_a_unit_that_ran_before_muster_runs_on_and_musters_own_stops(site):
    with site.editing() as config:
        config["monitoring"] = {"queue_metrics": "false"}
    # This puts the package into the lab's repository.
    site.lab_up()
    site.host("n1").check_output(f"apt-get -qq update && apt-get -qq install --no-install-recommends {EXPORTER}")
    site.host("n1").check_output(f"systemctl enable --now {EXPORTER}")
    site.apply()
    assert site.controller.service(EXPORTER).is_running

    with site.editing() as config:
        del config["monitoring"]
    assert {("untrack", EXPORTER), ("stop", EXPORTER)} <= actions(site.plan())
    site.apply()
    units = {name: site.host(name).service(EXPORTER) for name in ("n1", "ctl")}
    assert {name: (unit.is_running, unit.is_enabled) for name, unit in units.items()} == {
        "n1": (True, True),
        "ctl": (False, False),
    }


@pytest.mark.parametrize(
    ("name", "path", "remedy", "command"),
    [
        ("n1", "/var/lib/muster/host.json", "cp /var/lib/muster/host.json.bak", "apply"),
        ("ctl", "/var/lib/muster/state.json", "--adopt", "status"),
        ("ctl", "/run/muster/apply.json", "rm /run/muster/apply.json", "plan"),
    ],
)
def test_a_file_that_is_cut_short_stops_the_run_and_is_named(site, name, path, remedy, command):
    host, queues = site.host(name), site.queues()
    site.add_queue("late", "n1")
    host.run(f"mv {path} /root/whole.json")
    site.upload(name, path, '{"format": 1, "ro')
    try:
        output = " ".join(site.muster(command, expect=1).output.split())
        assert f"{name}: {path} is damaged" in output
        assert remedy in output
        assert "Traceback" not in output
        assert (site.queues(), host.file(path).content_string) == (queues, '{"format": 1, "ro')
    finally:
        host.run(f"rm {path}; mv /root/whole.json {path}")
