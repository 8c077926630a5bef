"""What holds for every kind of resource."""

import os

import pytest

from plugins.module_utils.process import HostError
from tests.plugins.host import Command, Directory, File, Group, Link, Package, Unit, User


def everything(host):
    host.offer("nginx")
    host.add_unit("nginx")
    host.write("etc/hosts", "127.0.0.1 localhost\n")
    host.write("etc/old.conf", "old\n")
    stamp = host.path("stamp")
    return {
        "groups": [Group("staff", 3000)],
        "users": [User("ada", "staff", 2001)],
        "sources": [File(host.path("etc/web.list"), "deb\n")],
        "packages": [Package("nginx", hold=True)],
        "directories": [Directory(host.path("srv/web"), 0o750)],
        "files": [File(host.path("etc/web.conf"), "on\n"), File(host.path("etc/hosts"), "n1\n", block=True)],
        "absent": [host.path("etc/old.conf")],
        "links": [Link(host.path("etc/web"), "web.conf")],
        "commands": [Command("stamp", ("test", "-e", stamp), ("touch", stamp), ("rm", stamp))],
        "units": [Unit("nginx")],
    }


def test_the_plan_and_the_agent_agree_and_a_second_run_changes_nothing(host):
    wanted = everything(host)
    before = host.snapshot(everything=True)
    planned = host.plan(**wanted)
    assert planned == [
        *("add-group", "add-user", "install-package", "make-directory"),
        *("write-file", "write-file", "write-file", "remove-file", "link", "run", "start"),
    ]
    assert host.snapshot(everything=True) == before

    host.converge(**wanted)
    assert host.plan(**wanted) == []
    after, record = host.snapshot(everything=True), (host / "var/lib/muster/host.json").stat()
    assert host.converge(**wanted) == []
    assert host.snapshot(everything=True) == after
    assert (host / "var/lib/muster/host.json").stat().st_mtime_ns == record.st_mtime_ns

    assert host.plan() == ["lock-user", "remove-file", "remove-file", "write-file", "remove-file", "undo", "stop"]
    host.undo()
    assert host.plan() == []
    assert host.undo() == []
    assert not any(os.path.lexists(host / path) for path in ("etc/web.list", "etc/web.conf", "etc/web", "stamp"))


def test_each_change_by_hand_is_seen_and_mended(host):
    wanted = everything(host)
    host.converge(**wanted)
    good = host.snapshot()
    host.run("usermod", "--shell=zsh", "ada")
    host.run("dpkg", "--set-selections", stdin="nginx install\n")
    host.run("systemctl", "disable", "nginx")
    (host / "srv/web").chmod(0o777)
    (host / "etc/web.conf").chmod(0o666)
    host.write("etc/hosts", "127.0.0.1 localhost\n")
    host.write("etc/old.conf", "back\n")
    (host / "etc/web").unlink()
    (host / "stamp").unlink()

    assert host.plan(**wanted) == [
        *("change-user", "hold-package", "make-directory", "write-file", "write-file"),
        *("remove-file", "link", "run", "enable"),
    ]
    assert len(host.converge(**wanted)) == 9
    assert host.snapshot() == good


def test_a_run_that_fails_midway_is_finished_by_the_next(host):
    wanted = everything(host)
    broken = host.write("run/broken/nginx.service", "")
    with pytest.raises(HostError, match="nginx did not start"):
        host.converge(**wanted)
    assert host.plan(**wanted) == ["start"]
    broken.unlink()
    assert host.converge(**wanted) == ["started nginx"]


def test_a_run_that_fails_midway_can_be_undone(host):
    host.write("etc/web.conf", "the admin's\n")
    before = host.snapshot()
    files = [File(host.path("etc/web.conf"), "on\n"), File(host.path("etc/new.conf"), "on\n")]
    with pytest.raises(HostError, match="could not break: no luck"):
        host.converge(files=files, commands=[Command("break", ("test", ""), ("sh", "-c", "echo no luck; exit 1"))])
    assert (host / "etc/web.conf").read_text() == "on\n"
    host.undo()
    assert host.snapshot() == before


def test_nothing_is_undone_until_the_request_says_prune(host):
    host.converge(files=[File(host.path("etc/web.conf"), "on\n")])
    assert host.undo(prune=False) == []
    assert host.plan() == ["remove-file"]
    host.undo()
    assert not (host / "etc/web.conf").exists()


def test_what_two_roles_want_stays_until_both_have_let_go(host):
    host.add_unit("nginx")
    before = host.snapshot()
    wanted = {"files": [File(host.path("etc/web.conf"), "on\n")], "units": [Unit("nginx")]}
    host.converge("one", **wanted)
    host.converge("two", **wanted)
    host.undo("one")
    assert host.plan("two", **wanted) == []
    host.undo("two")
    assert host.snapshot() == before


def test_a_command_gets_its_input_and_must_satisfy_its_check(host):
    stamp = host.path("stamp")
    check = ("grep", "-qx", "secret", stamp)
    with pytest.raises(HostError, match="tried to stamp, but its check still fails"):
        host.converge(commands=[Command("stamp", check, ("touch", stamp))])
    assert host.converge(commands=[Command("stamp", check, ("sed", "-n", f"w {stamp}"), stdin="secret\n")]) == ["stamp"]
    assert "secret\\n" not in (host / "var/lib/muster/host.json").read_text()


def test_commands_run_before_or_after_the_units(host):
    host.add_unit("nginx")
    late, early = (
        Command(name, ("test", "-e", host.path(name)), ("touch", host.path(name)), after_units=name == "late")
        for name in ("late", "early")
    )
    assert host.converge(commands=[late, early], units=[Unit("nginx")]) == [
        *("early", "enabled nginx", "started nginx", "late")
    ]
