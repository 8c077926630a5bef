from pathlib import Path

import pytest

from muster.errors import InputError
from muster.lab import disk, own_tree
from muster.lab.images import os_of_tree


def write(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)


@pytest.fixture
def tree(tmp_path):
    tree = tmp_path / "rocky"
    write(tree, {"etc/fstab": "", "usr/lib/systemd/systemd": "", "usr/sbin/sshd": ""})
    (tree / "usr/sbin/init").symlink_to("/not/on/this/machine")
    return tree


def test_what_a_tree_lacks_is_named(tree):
    assert own_tree.checked(tree) == tree
    (tree / "usr/sbin/sshd").unlink()
    with pytest.raises(InputError, match="rocky cannot boot in a lab: it lacks an SSH server"):
        own_tree.checked(tree)


def test_an_archive_or_the_machines_root_is_refused(tree):
    with pytest.raises(InputError, match="unpack or mount"):
        own_tree.checked(tree / "etc/fstab")
    with pytest.raises(InputError, match="own root"):
        own_tree.checked(Path("/"))


@pytest.mark.parametrize("folder", ["etc/ssh", "var", "etc/systemd/system"])
def test_a_link_through_which_the_lab_would_write_outside_is_refused(tree, tmp_path, folder):
    (tree / folder).parent.mkdir(exist_ok=True)
    (tree / folder).symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match="leads out of the tree"):
        own_tree.checked(tree)


def test_another_system_keeps_its_local_repositories_and_gets_none_of_debians(tree):
    local = "[slurm]\n#baseurl=http://old.example\nbaseurl=file:///srv/rpms\ngpgkey=https://keys.example/a\n"
    remote = "[baseos]\nmirrorlist=https://mirrors.example/list\n"
    write(tree, {"etc/yum.repos.d/local.repo": local, "etc/yum.repos.d/rocky.repo": remote})
    disk.personalise(tree, "n1", "key", supplied=True)
    assert [path.name for path in tree.glob("etc/yum.repos.d/*")] == ["local.repo"]
    assert not list(tree.glob("etc/apt/sources.list*"))


@pytest.mark.parametrize(
    ("release", "system"),
    [
        ("ID=debian\nVERSION_CODENAME=forky\n", "debian-14"),
        ("VERSION_CODENAME=bookworm\nID=debian\n", "debian-12"),
        ("ID=ubuntu\nID_LIKE=debian\nVERSION_CODENAME=noble\n", None),
    ],
)
def test_a_trees_system_is_read_from_it(tree, release, system):
    write(tree, {"usr/lib/os-release": release})
    assert os_of_tree(tree) == system
