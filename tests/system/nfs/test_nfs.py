"""The storage and firewall roles on a real kernel, under QEMU. They take minutes, so they need MUSTER_LONG=1, and root.

One guest is both the server and, by its address, an NFS client. With MUSTER_NFS_FOLDER its disk is kept there.
"""

import json
import os
from pathlib import Path

import pytest

from tests.support import guest
from tests.support.site import eventually, run

pytestmark = pytest.mark.skipif(os.environ.get("MUSTER_LONG") != "1", reason="boots a VM; set MUSTER_LONG=1")

EXPORT = {"path": "/srv/data", "server": "vm", "mode": "1777"}
MOUNT = {"path": "/data", "server": "10.0.2.15", "export": "/srv/data", "options": "vers=4.2,hard"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = Path(os.environ.get("MUSTER_NFS_FOLDER") or tmp_path_factory.mktemp("nfs"))
    if not (folder / "disk").exists():
        guest.build(folder, ["nfs-kernel-server", "nfs-common", "ufw"])
    return folder


@pytest.fixture(scope="module")
def vm(folder):
    with guest.booted(folder) as vm:
        # No client has a lock to reclaim, and the first write would wait 90 seconds for one.
        vm.check_output("printf '[nfsd]\\ngrace-time=10\\nlease-time=10\\n' >/etc/nfs.conf.d/test.conf")
        vm.check_output("systemctl disable --now nfs-server")
        yield vm


@pytest.fixture
def play(vm, folder):
    def play(roles, expect=0, **config):
        config["addresses"] = {"vm": "10.0.2.15"}
        entries = [{"role": f"muster.hpc.{role}", f"{role}_config": config} for role in roles.split()]
        (folder / "play.yml").write_text(json.dumps([{"hosts": "vm", "gather_facts": False, "roles": entries}]))
        variables = {"ansible_python_interpreter": "/usr/bin/python3", "ansible_pipelining": True}
        options = f"--ssh-common-args=-F {folder}/ssh_config", "--timeout=300", "-e", json.dumps(variables)
        return run("ansible-playbook", "-i", "vm,", *options, folder / "play.yml", expect=expect).output

    return play


def test_a_folder_with_data_is_not_mounted_over(vm, play):
    vm.check_output("mkdir /data && echo mine >/data/thesis")
    assert "/data holds data, such as /data/thesis" in play("nfs_server storage", expect=2, storage=[EXPORT, MOUNT])
    assert vm.check_output("cat /data/thesis && rm /data/thesis") == "mine"


def test_what_is_written_through_nfs_lands_in_the_export_with_root_squashed(vm, play):
    play("storage", storage=[EXPORT, MOUNT])
    assert vm.check_output("findmnt -no FSTYPE,SOURCE /data").split() == ["nfs4", "10.0.2.15:/srv/data"]
    assert vm.check_output("echo hello >/data/note && cat /srv/data/note") == "hello"
    assert vm.check_output("stat -c %U /srv/data/note") == "nobody"


def test_a_second_run_changes_nothing(play):
    assert "changed=0" in play("nfs_server storage", storage=[EXPORT, MOUNT])


def test_ufw_gets_the_ports(vm, play):
    vm.check_output("ufw allow 22/tcp && ufw allow 6818/tcp && ufw --force enable")
    play("firewall", storage=[EXPORT], firewall={"trusted": "10.0.2.0/24"})
    rules = vm.check_output("iptables -S ufw-user-input")
    for wanted in ("--dport 6817 ", "--dport 2049 ", "--dports 60001:63000 ", "-s 10.0.2.0/24 -j ACCEPT"):
        assert wanted in rules


def test_muster_closes_only_the_ports_that_it_opened(vm, play):
    play("firewall", firewall=False)
    rules = [line for line in vm.check_output("iptables -S ufw-user-input").splitlines() if line.startswith("-A")]
    assert [rule.split()[-3] for rule in rules] == ["22", "6818"]


def test_the_mount_returns_after_a_reboot(vm):
    before = vm.check_output("cat /proc/sys/kernel/random/boot_id")
    vm.run("systemctl reboot --no-block </dev/null >/dev/null 2>&1 &")

    def is_back():
        try:
            return vm.run("! grep -q %s /proc/sys/kernel/random/boot_id && cat /data/note", before).stdout == "hello\n"
        except RuntimeError:
            return False

    eventually(is_back, "the share after a reboot", 1800)


def test_a_share_that_leaves_the_file_is_unmounted_and_its_data_stays(vm, play):
    play("storage nfs_server")
    assert vm.run("findmnt /data").rc == 1
    assert vm.check_output("exportfs") == ""
    assert vm.check_output("cat /srv/data/note") == "hello"
