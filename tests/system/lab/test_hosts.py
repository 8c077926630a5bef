from concurrent.futures import ThreadPoolExecutor

import pytest

from muster.errors import MusterError
from muster.lab import LabHost
from tests.support.site import eventually

BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def test_a_host_is_bare_and_healthy(lab, host, sh):
    assert sh(lab, host, "hostname") == host
    assert sh(lab, host, ". /etc/os-release; echo $VERSION_ID") == {"twelve": "12", "thirteen": "13"}[host]
    assert sh(lab, host, "systemctl is-system-running --wait") == "running"
    assert lab.run(host, ["sh", "-c", "command -v slurmd || command -v munged"]).stdout == ""
    assert sh(lab, host, "ip route | cut -d' ' -f1") == "198.18.0.0/16"


def test_hosts_differ_and_reach_each_other(lab, sh):
    assert sh(lab, "twelve", "cat /etc/machine-id") != sh(lab, "thirteen", "cat /etc/machine-id")
    assert sh(lab, "twelve", f"bash -c 'head -c4 </dev/tcp/{lab.hosts()['thirteen']}/22'") == "SSH-"


def test_packages_install_and_their_services_start(lab, host, sh):
    assert "Err:" not in sh(lab, host, "apt-get update")
    sh(lab, host, "apt-get install --yes munge; munge -n | unmunge")


def test_a_device_policy_locks_logins_out_of_the_gpus(lab, host, sh):
    sh(lab, host, "useradd -u 3001 free; useradd -u 3002 locked")
    sh(
        lab,
        host,
        """cd /etc/systemd/system; mkdir user-3002.slice.d
        printf '[Slice]\\nDevicePolicy=closed\\n' >user-3002.slice.d/gpu.conf; systemctl daemon-reload""",
    )
    assert "No such device or address" in lab.run(host, ["cat", "/dev/nvidia-uvm"], "free").stderr
    assert "Operation not permitted" in lab.run(host, ["cat", "/dev/nvidia-uvm"], "locked").stderr


def test_an_ordinary_user_can_make_a_container(lab, host, sh):
    sh(lab, host, "useradd boxed")
    script = "exec 3<>/dev/fuse; unshare --map-root-user --pid --fork --mount-proc readlink /proc/self"
    assert sh(lab, host, script, user="boxed") == "1"


def test_a_host_cannot_set_the_machines_kernel(lab, sh):
    assert lab.run("twelve", ["test", "-w", "/proc/sys/vm/swappiness"]).returncode == 1
    sh(lab, "twelve", "test -w /proc/sys/net/ipv4/ip_forward")


def test_a_reboot_brings_the_host_back(lab, host, sh):
    before = sh(lab, host, f"touch /root/kept /run/lost; {BOOT_ID}")
    lab.run(host, ["systemctl", "reboot"])
    eventually(lambda: lab.run(host, BOOT_ID.split()).stdout.strip() not in ("", before))
    sh(lab, host, "test -e /root/kept; test ! -e /run/lost; test -c /dev/nvidia1")


def test_up_changes_the_gpus_of_a_running_host(new_lab, sh):
    new_lab.up([LabHost("one", gpus=2)])
    boot = sh(new_lab, "one", BOOT_ID)
    new_lab.up([LabHost("one", gpus=1, gpu_vendor="amd")])
    found = sh(new_lab, "one", r"find /dev -perm 666 \( -name 'nvidia*' -o -name kfd -o -name 'render*' \) | sort")
    assert found.split() == ["/dev/dri/renderD128", "/dev/kfd"]
    assert "No such device or address" in new_lab.run("one", ["cat", "/dev/dri/renderD128"]).stderr
    assert sh(new_lab, "one", BOOT_ID) == boot


def test_a_host_that_is_off_is_unreachable_and_keeps_its_disk(new_lab, sh):
    new_lab.up([LabHost("one")])
    sh(new_lab, "one", "touch /root/kept")
    new_lab.stop_host("one")
    assert new_lab.run("one", ["true"], timeout=30).returncode == 255
    # ssh hides what its proxy says where the connection is to be shared, as root's is.
    assert "it is off" in new_lab.run("one", ["true"], "nobody").stderr
    new_lab.start_host("one")
    new_lab.run("one", ["systemctl", "poweroff"])
    eventually(lambda: not new_lab.is_running("one"))
    new_lab.up([LabHost("one")])
    sh(new_lab, "one", "test -e /root/kept")


def test_hosts_are_added_and_removed_side_by_side(lab, sh):
    names = [f"vm{number}" for number in range(4)]
    with ThreadPoolExecutor() as pool:
        addresses = list(pool.map(lambda name: lab.add_host(LabHost(name)), names))
        assert [sh(lab, name, "hostname -I").split()[0] for name in names] == addresses
        list(pool.map(lab.remove_host, names))
    assert len(set(addresses)) == len(names)
    assert lab.add_host(LabHost("vm0")) not in addresses
    with pytest.raises(MusterError, match="already has"):
        lab.add_host(LabHost("vm0"))
    lab.remove_host("vm0")
    assert set(lab.hosts()) == {"twelve", "thirteen"}


def test_a_snapshot_boots_as_another_host(lab, sh):
    sh(lab, "thirteen", "echo baked >/root/mark")
    image = lab.snapshot("thirteen")
    lab.add_host(LabHost("copy"), rootfs=image, prepare=lambda root: (root / "root/extra").write_text("prepared"))
    assert sh(lab, "copy", "hostname; cat /root/mark /root/extra").split() == ["copy", "baked", "prepared"]
    assert sh(lab, "copy", "cat /etc/machine-id") != sh(lab, "thirteen", "cat /etc/machine-id")
    assert "Version: 24.11" in sh(lab, "copy", "apt-get update -qq; apt-cache show slurmd")
    lab.remove_host("copy")


def test_a_host_that_cannot_boot_says_why_and_is_removed(lab):
    with pytest.raises(MusterError, match=r"(?s)broken did not boot.*/sbin/init"):
        lab.add_host(LabHost("broken"), prepare=lambda root: (root / "usr/sbin/init").unlink())
    assert "broken" not in lab.hosts()


def test_a_copy_of_a_real_host_boots_and_is_left_as_it_was(lab, new_lab, sh):
    tree = lab.snapshot("thirteen")
    own = {
        "etc/fstab": "UUID=0a1b2c3d-0000-4000-8000-000000000000 /scratch xfs defaults 0 2\n",
        "etc/apt/sources.list": "deb http://mirror.example/debian trixie main\n",
        "etc/ssh/sshd_config": "UsePAM yes\nPermitRootLogin no\n",
        "etc/site-mark": "ours",
    }
    for name, text in own.items():
        (tree / name).write_text(text)
    new_lab.up([LabHost("first")], rootfs=tree)
    new_lab.up([LabHost("first"), LabHost("later")])
    for host in ("first", "later"):
        assert sh(new_lab, host, "cat /etc/site-mark") == "ours"
    assert "Version: 24.11" in sh(new_lab, "first", "apt-get update -qq --error-on=any; apt-cache show slurmd")
    assert {name: (tree / name).read_text() for name in own} == own
