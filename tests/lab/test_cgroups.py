from pathlib import Path

import pytest

from muster.errors import MusterError
from muster.lab.cgroups import Hierarchy, locate
from muster.lab.kernel import parse_mounts

HYBRID = """\
30 20 0:30 / /sys/fs/cgroup ro shared:9 - tmpfs tmpfs ro,mode=755
31 30 0:31 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw
32 30 0:32 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,xattr,name=systemd
33 30 0:33 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
34 30 0:34 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
"""
MEMBERSHIP = "4:blkio:/\n3:memory:/box/job\n2:cpu,cpuacct:/\n1:name=systemd:/user.slice\n0::/user.slice\n"


def test_on_cgroup_v1_a_lab_goes_beneath_the_caller_in_each_mounted_hierarchy():
    assert locate("lab", parse_mounts(HYBRID), MEMBERSHIP) == [
        Hierarchy("/sys/fs/cgroup/memory/job/lab", "memory"),
        Hierarchy("/sys/fs/cgroup/cpu,cpuacct/lab", "cpu,cpuacct"),
        Hierarchy("/sys/fs/cgroup/systemd/user.slice/lab", "name=systemd"),
    ]


def test_on_cgroup_v2_a_lab_goes_at_the_top():
    mounts = parse_mounts("30 20 0:30 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n")
    assert locate("lab", mounts, "0::/user.slice/session-1.scope\n") == [Hierarchy("/sys/fs/cgroup/lab", "")]


def test_a_machine_without_cgroups_is_refused():
    with pytest.raises(MusterError, match="a lab needs cgroup v2"):
        locate("lab", [], MEMBERSHIP)


def test_mount_points_are_unescaped():
    (mount,) = parse_mounts(r"1 2 0:3 / /a\040b rw - tmpfs  rw")
    assert (mount.point, mount.type) == (Path("/a b"), "tmpfs")
