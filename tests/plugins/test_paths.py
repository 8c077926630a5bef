"""Files, blocks, links and folders."""

import os

import pytest

from plugins.module_utils.process import HostError
from tests.plugins.host import Directory, File, Link

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def test_a_replaced_file_returns_with_its_mode_and_time_after_any_number_of_changes(host):
    os.utime(host.write("etc/web.conf", "the admin's\n", 0o640), (1000, 1000))
    before = host.snapshot()
    for text in ("one\n", "two\n"):
        host.converge(files=[File(host.path("etc/web.conf"), text, 0o600)])
        assert ((host / "etc/web.conf").read_text(), host.mode("etc/web.conf")) == (text, 0o600)
    assert host.mode("var/lib/muster/originals") == 0o700
    host.undo()
    assert host.snapshot() == before
    assert (host / "etc/web.conf").stat().st_mtime == 1000


@needs_root
def test_a_file_gets_its_owner_and_the_replaced_one_returns_with_its_own(host):
    host.run("groupadd", "--gid", "3000", "web")
    host.run("useradd", "--uid", "2001", "--gid", "web", "web")
    os.chown(host.write("etc/web.conf", "the admin's\n"), 7, 8)
    before = host.snapshot()
    host.converge(files=[File(host.path("etc/web.conf"), "on\n", owner="web", group="web")])
    assert host.snapshot()["etc/web.conf"] == ("-rw-r--r--", 2001, 3000, b"on\n")
    host.undo()
    assert host.snapshot() == before


def test_a_file_replaces_a_link_and_not_its_target(host):
    target = host.write("etc/site.conf", "the admin's\n")
    (host / "etc/web.conf").symlink_to("site.conf")
    before = host.snapshot()
    host.converge(files=[File(host.path("etc/web.conf"), "on\n")])
    assert ((host / "etc/web.conf").read_text(), target.read_text()) == ("on\n", "the admin's\n")
    host.undo()
    assert host.snapshot() == before


def test_no_file_is_switched_unless_all_can_be_written(host):
    host.write("etc/web.conf", "the admin's\n")
    host.write("etc/plain", "")
    before = host.snapshot()
    with pytest.raises(HostError, match=r"could not write .*/etc/plain/inner"):
        host.converge(files=[File(host.path("etc/web.conf"), "on\n"), File(host.path("etc/plain/inner"), "")])
    assert host.snapshot() == before


def test_an_unknown_owner_is_named(host):
    with pytest.raises(HostError, match="there is no user nonesuch"):
        host.converge(files=[File(host.path("etc/web.conf"), "on\n", owner="nonesuch")])
    assert not (host / "etc/web.conf").exists()


def test_only_what_everybody_may_read_is_reported(host):
    host.converge(files=[File(host.path("etc/key"), "secret", 0o600), File(host.path("etc/motd"), "hello")])
    paths = host.observe()["paths"]
    assert (paths[host.path("etc/key")].get("text"), paths[host.path("etc/motd")]["text"]) == (None, "hello")


def test_a_block_changes_in_place_and_leaves_the_admins_lines_mode_and_link(host):
    real = host.write("etc/real", "first\n", 0o640)
    (host / "etc/hosts").symlink_to("real")
    host.converge(files=[File(host.path("etc/hosts"), "n1\n", block=True)])
    real.write_text(real.read_text() + "last\n")
    host.converge(files=[File(host.path("etc/hosts"), "n2 \\1\n", block=True)])
    assert real.read_text() == "first\n# BEGIN Muster\nn2 \\1\n# END Muster\nlast\n"
    host.undo()
    assert (real.read_text(), host.mode("etc/real"), os.readlink(host / "etc/hosts")) == (
        "first\nlast\n",
        0o640,
        "real",
    )


def test_a_link_follows_its_target_and_goes(host):
    before = host.snapshot()
    for target in ("one", "two"):
        host.converge(links=[Link(host.path("etc/web"), target)])
        assert os.readlink(host / "etc/web") == target
    host.undo()
    assert host.snapshot() == before


def test_what_must_be_absent_is_copied_first(host):
    path = host.write("etc/old.conf", "the admin's\n")
    host.converge(absent=[str(path)])
    assert not path.exists()
    assert (host / f"var/lib/muster/originals{path}").read_text() == "the admin's\n"


def test_folders_get_their_mode_whatever_the_umask_unless_they_stay_as_found(host):
    for name in ("set", "found"):
        (host / name).mkdir(0o711)
    os.umask(0o077)
    wanted = [Directory(host.path(name), 0o1770, as_found=name != "set") for name in ("set", "found", "new/inner")]
    host.converge(directories=wanted)
    assert [host.mode(name) for name in ("set", "found", "new", "new/inner")] == [0o1770, 0o711, 0o755, 0o1770]
    assert host.plan(directories=wanted) == []


def test_a_folder_that_holds_data_stays(host):
    host.converge(directories=[Directory(host.path("srv/web"))])
    data = host.write("srv/web/data", "a user's\n")
    host.undo()
    assert data.read_text() == "a user's\n"
