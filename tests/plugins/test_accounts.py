import pytest

from plugins.module_utils.process import HostError
from tests.plugins.host import Group, User

GROUPS = [Group("staff", 3000), Group("gpu"), Group("video")]


def test_a_user_is_added_changed_locked_and_unlocked(host):
    host.converge(groups=GROUPS, users=[User("ada", "staff", 2001, ("gpu",), "sh", "Ada L")])
    assert tuple(host.user("ada"))[2:] == (2001, 3000, "Ada L", "/home/ada", "sh")
    assert host.group("gpu").gr_mem == ["ada"]

    wanted = {"groups": GROUPS, "users": [User("ada", "staff", 2001, ("video",), "zsh")]}
    host.converge(**wanted, prune=False)
    assert host.plan(**wanted) == ["change-user"]
    host.converge(**wanted)
    assert (host.user("ada").pw_shell, host.user("ada").pw_gecos) == ("zsh", "Ada L")
    assert (host.group("gpu").gr_mem, host.group("video").gr_mem) == ([], ["ada"])

    host.undo()
    assert host.is_locked("ada")
    assert host.group("video").gr_mem == []
    assert (host / "home/ada").is_dir()

    assert host.plan(**wanted) == ["change-user"]
    host.converge(**wanted)
    assert not host.is_locked("ada")
    host.undo()
    assert host.is_locked("ada")


def test_a_group_that_the_admin_gave_stays(host):
    host.converge(groups=GROUPS, users=[User("ada", "staff", groups=("gpu",))])
    host.run("usermod", "--append", "--groups", "video", "ada")
    host.converge(groups=GROUPS, users=[User("ada", "staff")])
    assert (host.group("gpu").gr_mem, host.group("video").gr_mem) == ([], ["ada"])


def test_a_user_is_never_renumbered(host):
    host.run("useradd", "--uid", "1500", "--gid", "root", "ada")
    with pytest.raises(HostError, match="ada has uid 1500 here, not 2001"):
        host.converge(users=[User("ada", "root", 2001)])
    assert host.user("ada").pw_uid == 1500


def test_a_number_that_is_taken_is_reported(host):
    host.run("groupadd", "--gid", "3000", "other")
    with pytest.raises(HostError, match=r"could not add the group staff: .*already exists"):
        host.converge(groups=GROUPS)


def test_a_system_user_is_neither_changed_nor_locked(host):
    host.run("useradd", "--gid", "root", "--shell=bash", "munge")
    host.converge(users=[User("munge", "root", system=True), User("slurm", "root", system=True)])
    host.undo()
    assert host.user("munge").pw_shell == "bash"
    assert not host.is_locked("munge")
    assert not host.is_locked("slurm")


def test_no_home_is_made_for_a_system_user_or_on_a_share(host):
    host.converge(users=[User("slurm", "root", system=True), User("ada", "root", shared_home=True)])
    assert host.user("ada")
    assert not (host / "home").exists()
