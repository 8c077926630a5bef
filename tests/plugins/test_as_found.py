"""Every kind of resource keeps what it replaces, and undo puts the host back as it was found."""

import itertools
import json
import os

import pytest

from plugins.module_utils.process import HostError
from tests.plugins.host import Command, Directory, File, Group, Killed, Link, Package, Unit, User

THING = "etc/thing"
FOUND = {
    "nothing": lambda host: None,
    "file": lambda host: host.write(THING, "the admin's, with no end of line", 0o751),
    "empty file": lambda host: host.write(THING, "", 0o600),
    "same file": lambda host: host.write(THING, "on\n"),
    "link": lambda host: (host / THING).symlink_to(host.write("etc/target", "the admin's\n")),
    "same link": lambda host: (host / THING).symlink_to("elsewhere"),
    "broken link": lambda host: (host / THING).symlink_to("nowhere"),
    "folder": lambda host: host.write(f"{THING}/data", "the admin's\n").parent.chmod(0o751),
}
WANTED = {
    "file": lambda path: {"files": [File(path, "on\n")]},
    "block": lambda path: {"files": [File(path, "on\n", block=True)]},
    "link": lambda path: {"links": [Link(path, "elsewhere")]},
    "absent": lambda path: {"absent": [path]},
    "folder": lambda path: {"directories": [Directory(path, 0o700)]},
}
REFUSED = {("file", "folder"), ("block", "folder")} | {("folder", one) for one in FOUND.keys() - {"nothing", "folder"}}


def copies(host):
    return {name: entry[3] for name, entry in host.snapshot(True).items() if "/originals/" in name and entry[3]}


@pytest.mark.parametrize(("kind", "found"), list(itertools.product(WANTED, FOUND)))
def test_whatever_is_at_a_path_returns(host, kind, found):
    FOUND[found](host)
    before, wanted = host.snapshot(), WANTED[kind](host.path(THING))
    if (kind, found) in REFUSED:
        with pytest.raises(HostError, match=f"{THING} must be a .*; move that away"):
            host.converge(**wanted)
        assert host.snapshot() == before
    else:
        host.converge(**wanted)
        assert host.plan(**wanted) == host.converge(**wanted) == []
    host.undo()
    assert host.snapshot() == before
    assert not copies(host)


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize("kinds", list(itertools.permutations(["file", "link", "absent"], 2)), ids="-".join)
def test_the_original_outlives_a_change_of_kind(host, kinds, prune):
    FOUND["file"](host)
    before = host.snapshot()
    for kind in kinds:
        host.converge(**WANTED[kind](host.path(THING)), prune=prune)
    host.undo()
    assert host.snapshot() == before


@pytest.mark.parametrize("mended", [True, False])
@pytest.mark.parametrize("kind", ["link", "absent"])
def test_a_file_that_the_admin_puts_there_later_is_kept_too(host, kind, mended):
    host.write(THING, "first")
    wanted = WANTED[kind](host.path(THING))
    host.converge(**wanted)
    (host / THING).unlink(missing_ok=True)
    host.write(THING, "second")
    if mended:
        assert host.converge(**wanted)
    host.undo()
    assert (host / THING).read_text() == "second"
    assert list(copies(host).values()) == [b"first"]


def test_a_file_that_was_not_replaced_yet_is_still_the_admins_to_change(host):
    host.write(THING, "first")
    wanted = File(host.path(THING), "on\n")
    with pytest.raises(HostError, match="could not write"):
        host.converge(files=[wanted, File(host.path("etc/passwd/inner"), "")])
    host.write(THING, "second")
    host.converge(files=[wanted])
    host.undo()
    assert (host / THING).read_text() == "second"


def test_a_packages_own_file_returns(host):
    host.write(f"repository/nginx/{THING}", "packaged")
    host.converge(packages=[Package("nginx")], files=[File(host.path(THING), "on\n")])
    host.undo()
    assert (host / THING).read_text() == "packaged"


def test_without_restore_the_original_stays_among_the_copies(host):
    host.write(THING, "the admin's")
    host.converge(files=[File(host.path(THING), "on\n")])
    host.undo(request={"restore": False})
    assert not (host / THING).exists()
    assert list(copies(host).values()) == [b"the admin's"]


def test_the_original_outlives_the_loss_of_the_manifest(host):
    host.write(THING, "the admin's")
    wanted = [File(host.path(THING), "on\n")]
    host.converge(files=wanted)
    (host / "var/lib/muster/host.json").unlink()
    host.converge(files=wanted)
    host.undo()
    assert (host / THING).read_text() == "the admin's"


def test_lines_after_a_block_that_has_lost_its_end_are_the_admins(host):
    text = "# BEGIN Muster\nold\nthe admin's\n"
    host.write(THING, text)
    for content in ("one\n", "two\n"):
        host.converge(files=[File(host.path(THING), content, block=True)])
    host.undo()
    assert (host / THING).read_text() == text


def test_folders_that_muster_made_go_once_they_are_empty_and_unused(host):
    (host / "opt").mkdir()
    before = host.snapshot()
    host.converge("one", files=[File(host.path("opt/a/b/file"), "")], links=[Link(host.path("opt/c/link"), "x")])
    host.converge("two", directories=[Directory(host.path("opt/a/b"))])
    host.undo("one")
    assert [path.name for path in (host / "opt").rglob("*")] == ["a", "b"]
    host.undo("two")
    assert host.snapshot() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_folder_gets_its_owner_back(host):
    (host / THING).mkdir()
    os.chown(host / THING, 7, 8)
    before = host.snapshot()
    host.converge(directories=[Directory(host.path(THING))])
    assert (host / THING).stat().st_uid == 0
    host.undo()
    assert host.snapshot() == before


@pytest.mark.parametrize("found", ["enable", "start", "enable start", "mask", "enable mask", "start mask"])
def test_a_unit_goes_back_to_how_it_was(host, found):
    host.add_unit("nginx", *found.split())
    before = host.unit("nginx")
    host.converge(units=[Unit("nginx")])
    assert host.unit("nginx") == {"enabled", "running"}
    assert host.plan() == ["untrack" if "start" in found else "stop"]
    host.undo()
    assert host.unit("nginx") == before
    assert ("systemctl stop nginx" in host.commands()) == ("start" not in found)


def test_a_mask_in_the_place_of_musters_unit_file_returns(host):
    host.add_unit("nginx", "mask")
    before = host.snapshot()
    file = File(host.path("etc/systemd/system/nginx.service"), "[Service]\n", restarts=("nginx",))
    host.converge(files=[file], units=[Unit("nginx")])
    assert host.unit("nginx") == {"enabled", "running"}
    host.undo()
    assert host.snapshot() == before


def test_a_later_mask_is_not_lifted(host):
    host.add_unit("nginx")
    host.converge(units=[Unit("nginx")])
    host.run("systemctl", "mask", "nginx")
    with pytest.raises(HostError, match="is masked"):
        host.converge(units=[Unit("nginx")])


def test_a_unit_that_musters_file_brought_down_runs_again(host):
    host.add_unit("nginx", "enable", "start")
    broken = host.write("run/broken/nginx.service", "")
    with pytest.raises(HostError, match="nginx did not restart"):
        host.converge(files=[File(host.path(THING), "bad\n", restarts=("nginx",))], units=[Unit("nginx")])
    broken.unlink()
    host.undo()
    assert host.unit("nginx") == {"enabled", "running"}


def test_a_unit_that_does_not_start_again_is_reported_once(host):
    host.add_unit("nginx", "start")
    host.converge(units=[Unit("nginx")])
    host.run("systemctl", "stop", "nginx")
    host.write("run/broken/nginx.service", "")
    with pytest.raises(HostError, match="nginx did not start"):
        host.undo()
    assert host.plan() == []


def test_a_unit_that_musters_package_started_is_not_the_admins(host):
    host.offer("nginx", unit="nginx")
    host.converge("packages", packages=[Package("nginx")])
    assert host.unit("nginx") == {"enabled", "running"}
    host.converge(units=[Unit("nginx")])
    host.undo()
    assert host.unit("nginx") == set()

    host.run("systemctl", "start", "nginx")
    host.converge(units=[Unit("nginx")])
    host.undo()
    assert host.unit("nginx") == {"running"}


@pytest.mark.parametrize("daemon", ["slurmctld", "slurmd", "slurmdbd"])
def test_slurms_daemons_stop_even_if_they_ran_before(host, daemon):
    host.add_unit(daemon, "enable", "start")
    host.converge(units=[Unit(daemon)])
    assert host.plan() == ["stop"]
    host.undo()
    assert host.unit(daemon) == set()


@pytest.mark.parametrize("expiry", ["", "1"], ids=["unlocked", "locked"])
def test_a_user_from_before_gets_shell_groups_and_lock_back(host, expiry):
    for group in ("gpu", "video"):
        host.run("groupadd", group)
    host.run("useradd", "--gid", "root", "--shell=zsh", "--comment=Ada", "ada")
    host.run("usermod", f"--expiredate={expiry}", "--append", "--groups", "gpu", "ada")
    before = host.snapshot()
    for shell in ("sh", "bash"):
        host.converge(users=[User("ada", "root", groups=("gpu", "video"), shell=shell, comment="Muster's")])
    assert not host.is_locked("ada")
    assert host.plan() == ["lock-user" if expiry else "untrack"]
    host.undo()
    assert host.snapshot() == before


def test_the_admins_hold_stays(host):
    host.offer("slurm")
    host.write("installed/slurm", "hold\n")
    host.converge(packages=[Package("slurm", hold=True)])
    host.undo()
    assert host.is_held("slurm")


def test_a_hold_ends_while_its_package_is_still_wanted(host):
    host.offer("slurm")
    for hold, prune in ((True, False), (False, False), (False, True)):
        host.converge(packages=[Package("slurm", hold)], prune=prune)
        assert host.is_held("slurm") != prune


def kills(run):
    """Calls `run` killed at each of its moments in turn, until it gets to its end."""
    for moment in itertools.count():
        try:
            run(killed_after=moment)
        except Killed:
            yield moment
        else:
            assert moment
            return


@pytest.mark.parametrize(("kind", "found"), [("file", "file"), ("link", "folder"), ("block", "nothing")])
@pytest.mark.parametrize("killed", ["converge", "undo"])
def test_no_kill_loses_the_original(host, kind, found, killed):
    FOUND[found](host)
    before, wanted = host.snapshot(), WANTED[kind](host.path(THING))
    host.undo()

    def run(killed_after):
        if killed == "undo":
            host.converge(**wanted)
        host.converge(**(wanted if killed == "converge" else {}), killed_after=killed_after)

    for finish in (False, True):
        for moment in kills(run):
            if finish:
                host.converge(**wanted)
            host.undo()
            assert host.snapshot() == before, moment
        host.undo()


def test_an_edit_after_a_kill_between_keeping_and_replacing_returns(host):
    wanted, path = [File(host.path(THING), "on\n")], host.write(THING, "first")
    for moment in kills(lambda killed_after: host.converge(files=wanted, killed_after=killed_after)):
        if path.read_text() == "on\n":
            break
        path.write_text(latest := f"edit {moment}")
        host.converge(files=wanted)
        host.undo()
        assert path.read_text() == latest


def test_no_kill_makes_musters_work_pass_for_the_admins(host):
    host.offer("nginx", unit="nginx")

    def run(killed_after):
        host.run("rm", "-f", host.path("installed/nginx"), host.path("usr/lib/systemd/system/nginx.service"))
        host.converge("packages", packages=[Package("nginx", hold=True)], killed_after=killed_after)

    for moment in kills(run):
        host.converge("packages", packages=[Package("nginx", hold=True)])
        host.converge(units=[Unit("nginx")])
        host.undo()
        host.undo("packages")
        assert (host.unit("nginx"), host.is_held("nginx")) == (set(), False), moment


def test_what_the_first_release_recorded_is_undone_as_it_did(host):
    """It noted nothing of how it found things, and kept copies of files alone."""
    host.add_unit("nginx", "enable", "start")
    host.write("installed/nginx", "hold\n")
    host.run("groupadd", "gpu")
    host.run("useradd", "--gid", "root", "ada")
    host.run("usermod", "--append", "--groups", "gpu", "ada")
    (host / "srv").mkdir(0o700)
    (host / "etc/link").symlink_to("elsewhere")
    host.write("etc/hosts", "localhost\n# BEGIN Muster\nn1\n# END Muster\n")
    for name in ("replaced", "new"):
        host.write(f"etc/{name}", "on\n")
    for name in ("replaced", "absent"):
        host.write(f"var/lib/muster/originals{host.root}/etc/{name}", "the admin's")
    notifies = {"restarts": [], "reloads": []}
    record = {
        "groups": {"gpu": {}},
        "users": {"ada": {"system": False, "groups": ["gpu"]}},
        "packages": {"nginx": {"hold": True}},
        "directories": {host.path("srv"): {}},
        "files": {host.path("etc/replaced"): notifies, host.path("etc/new"): notifies},
        "blocks": {host.path("etc/hosts"): notifies},
        "absent": {host.path("etc/absent"): {}},
        "links": {host.path("etc/link"): {}},
        "commands": {"stamp": {"check": ["test", "1"], "undo": ["touch", host.path("undone")]}},
        "units": {"nginx": {}},
    }
    stored = {"format": 1, "roles": {"web": record}, "owed": {}, "controllers": ["ctl"]}
    host.write("var/lib/muster/host.json", json.dumps(stored))
    wanted = {
        "groups": [Group("gpu")],
        "users": [User("ada", "root", groups=("gpu",), shell="/bin/sh")],
        "packages": [Package("nginx", hold=True)],
        "directories": [Directory(host.path("srv"), 0o700)],
        "files": [
            *(File(host.path(f"etc/{name}"), "on\n") for name in ("replaced", "new")),
            File(host.path("etc/hosts"), "n1\n", block=True),
        ],
        "absent": [host.path("etc/absent")],
        "links": [Link(host.path("etc/link"), "elsewhere")],
        "commands": [Command("stamp", ("test", "1"), ("test", "1"), ("touch", host.path("undone")))],
        "units": [Unit("nginx")],
    }
    assert host.plan(**wanted) == host.converge(**wanted) == []
    assert json.loads((host / "var/lib/muster/host.json").read_text()).items() >= stored.items()

    host.undo()
    assert (host.unit("nginx"), host.is_held("nginx"), host.is_locked("ada")) == (set(), False, True)
    assert host.group("gpu").gr_mem == []
    assert [(host / name).read_text() for name in ("etc/replaced", "etc/hosts")] == ["the admin's", "localhost\n"]
    left = [name for name in ("srv", "undone", "etc/new", "etc/link", "etc/absent") if os.path.lexists(host / name)]
    assert left == ["srv", "undone"]
