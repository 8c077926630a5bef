"""A rollback leaves a host as it was before the change, on a real tree."""

from contextlib import suppress

import pytest

from plugins.module_utils.proof.converge import converge
from tests.plugins.host import Command, Directory, File, Group, Killed, Link, Unit, User


def taking(*names):
    return {"request": {"snapshots": {"names": names, "keep": names}}}


def copying(host, source, target):
    source, target = host.path(source), host.path(target)
    check = ("grep", "-qxFf", source, target)
    return Command(f"copy to {target}", check, ("cp", source, target), ("rm", target))


def old(host):
    return {
        "groups": [Group("staff", 3000)],
        "users": [User("ada", "staff", 2001, shell="/bin/sh")],
        "directories": [Directory(host.path("srv/web"), 0o750)],
        "files": [
            File(host.path("etc/web.conf"), "old\n", restarts=("web",)),
            File(host.path("etc/gone.conf"), "old\n", 0o600),
            File(host.path("etc/hosts"), "old\n", block=True),
        ],
        "links": [Link(host.path("etc/current"), "old")],
        "commands": [copying(host, "etc/web.conf", "etc/web.copy"), copying(host, "etc/gone.conf", "etc/gone.copy")],
        "units": [Unit("web"), Unit("gone")],
    }


def new(host):
    return {
        "groups": [Group("staff", 3000)],
        "users": [User("ada", "staff", 2001, shell="/bin/bash")],
        "directories": [Directory(host.path("srv/web"), 0o700)],
        "files": [
            File(host.path("etc/web.conf"), "new\n", 0o640, restarts=("web",)),
            File(host.path("etc/new/added.conf"), "new\n"),
            File(host.path("etc/motd"), "new\n"),
            File(host.path("etc/hosts"), "new\n", block=True),
        ],
        "links": [Link(host.path("etc/current"), "new")],
        "commands": [copying(host, "etc/web.conf", "etc/web.copy"), copying(host, "etc/motd", "etc/motd.copy")],
        "units": [Unit("web"), Unit("added")],
    }


@pytest.fixture
def before(host):
    """The host's tree, after which the change has been made."""
    for name in ("web", "gone", "added"):
        host.add_unit(name)
    host.write("etc/motd", "the admin's\n")
    host.write("etc/hosts", "127.0.0.1 localhost\n")
    host.converge(**old(host), **taking())
    tree = host.snapshot()
    host.converge(**new(host), prune=False, **taking("run"))
    host.converge(**new(host), **taking("run"))
    assert host.snapshot() != tree
    return tree


def test_every_kind_of_resource_returns_and_what_was_added_goes_last(host, before):
    assert host.observe()["snapshots"] == {"run": "taken"}
    host.commands()
    host.roll_back("run", prune=False)
    assert (host / "etc/gone.copy").read_text() == "old\n" and (host / "etc/new/added.conf").exists()
    assert "systemctl restart web" in host.commands() and host.observe()["snapshots"] == {"run": "restored"}
    host.roll_back("run", prune=True)
    assert host.snapshot() == before
    assert host.plan(**old(host)) == [] and host.observe()["snapshots"] == {}


@pytest.mark.parametrize("moment", range(1, 120, 17))
def test_a_rollback_that_is_killed_can_be_repeated(host, before, moment):
    with suppress(Killed):
        host.roll_back("run", prune=False, killed_after=moment)
        host.roll_back("run", prune=True, killed_after=moment)
    host.roll_back("run", prune=False)
    host.roll_back("run", prune=True)
    assert host.snapshot() == before


def test_each_snapshot_has_the_host_as_it_was_when_that_began(host):
    for text, names in (("proved", ()), ("unproved", ("first",)), ("bad", ("second", "first"))):
        host.converge(files=[File(host.path("etc/hook"), text)], **taking(*names))
    for name, text in (("second", "unproved"), ("first", "proved")):
        host.roll_back(name, prune=False)
        assert (host / "etc/hook").read_text() == text


def test_another_role_can_be_kept_before_its_own_change(host):
    conf = host.path("etc/slurm.conf")
    host.converge("slurm_config", files=[File(conf, "old")])
    with host.agent():
        converge({"role": "", "snapshots": {"role": "slurm_config", "names": ["run"], "keep": ["run"]}})
    host.converge("slurm_config", files=[File(conf, "new")])
    host.roll_back("run", prune=False)
    assert (host / "etc/slurm.conf").read_text() == "old"


def test_a_slurmd_that_was_there_before_muster_is_not_stopped(host):
    host.add_unit("slurmd", "enable", "start")
    host.converge(units=[Unit("slurmd", running=False)], **taking("run"))
    host.roll_back("run", prune=True)
    assert "running" in host.unit("slurmd")
