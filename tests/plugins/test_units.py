import pytest

from plugins.module_utils.process import HostError
from tests.plugins.host import Command, File, Unit


def test_a_unit_is_enabled_and_started_and_then_stopped_and_disabled(host):
    host.add_unit("nginx")
    host.add_unit("later")
    host.converge(units=[Unit("nginx"), Unit("later", running=False)])
    assert (host.unit("nginx"), host.unit("later")) == ({"enabled", "running"}, {"enabled"})
    host.undo()
    assert host.unit("nginx") == host.unit("later") == set()


def test_running_units_follow_a_files_content_and_its_undoing_but_not_its_mode(host):
    host.add_unit("nginx", "start")
    host.add_unit("proxy", "start")
    host.add_unit("idle")

    def change(mode):
        file = File(host.path("etc/web.conf"), "on\n", mode, restarts=("nginx", "idle"), reloads=("proxy",))
        return set(host.converge(files=[file])[1:])

    assert change(0o644) == {"restarted nginx", "reloaded proxy"}
    assert change(0o600) == set()
    host.commands()
    host.undo()
    assert {"systemctl restart nginx", "systemctl reload proxy"} <= set(host.commands())
    assert host.unit("idle") == set()


def test_a_restart_that_a_failed_run_left_out_is_made_by_the_next(host):
    host.add_unit("nginx", "start")
    files = [File(host.path("etc/web.conf"), "on\n", restarts=("nginx",))]
    with pytest.raises(HostError, match="could not break"):
        host.converge(files=files, commands=[Command("break", ("test", ""), ("test", ""))])
    assert host.plan(files=files) == ["restart", "undo"]
    assert host.converge(files=files) == ["undid break", "restarted nginx"]
    assert host.plan(files=files) == []


def test_slurms_daemons_wait_for_the_request_that_restarts_them(host):
    host.add_unit("slurmd", "start")
    host.converge(files=[File(host.path("etc/cgroup.conf"), "on\n", restarts=("slurmd",))])
    assert "systemctl restart slurmd" not in host.commands()
    assert host.observe()["manifest"]["owed"] == {"slurmd": "restart"}


def test_systemd_reads_a_new_unit_file_before_the_unit_starts(host):
    host.converge(files=[File(host.path("etc/systemd/system/web.service"), "[Service]\n")], units=[Unit("web")])
    commands = host.commands()
    assert commands.index("systemctl daemon-reload") < commands.index("systemctl start web")


def test_in_an_image_units_are_only_enabled(host):
    (host / "run/systemd/system").rmdir()
    file = File(host.path("etc/systemd/system/web.service"), "[Service]\n", restarts=("web",))
    host.converge(files=[file], units=[Unit("web")])
    assert host.commands() == ["systemctl enable web"]
    assert host.observe()["manifest"]["owed"] == {}
    host.undo()
    assert host.unit("web") == set()
