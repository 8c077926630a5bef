"""What Muster gives authselect, SELinux and AppArmor, judged by Debian's builds of them. No kernel enforces it."""

import os
import shlex

import pytest

from muster.lab import Lab, LabHost
from muster.platforms.el import EL_9
from muster.render.facts import Facts, Host
from muster.render.templates import fill
from muster.site.load import load
from muster.subjects.containers.install import HOME
from muster.subjects.gpu.lock import lock_state

CONFIG = """\
name: c
controller: ctl
queues: [{name: q, nodes: el}]
gpu: {lock_outside_jobs: true}
"""
TOOLS = ["authselect", "policycoreutils", "selinux-policy-default", "setools"]
PAM = "/usr/local/lib/muster/gpu/pam"
SSHD = "#%PAM-1.0\naccount    include      password-auth\nsession    include      password-auth\n"


@pytest.fixture(scope="module")
def sh(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("a lab needs root")
    lab = Lab(tmp_path_factory.mktemp("tools") / "config.yml")

    def run(script, stdin=None):
        done = lab.run("el", ["sh", "-ec", script], input=stdin, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    try:
        lab.up([LabHost("el")], "debian-13")
        lab.provide([*TOOLS, "apparmor"])
        run("apt-get -qq update")
        run(f"DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends {' '.join(TOOLS)}")
        run("mkdir -p /var/lib/muster")
        yield run
    finally:
        lab.down()


@pytest.fixture(scope="module")
def lock(sh):
    cluster = load(CONFIG.encode()).clusters[0]
    state = lock_state(Host(cluster, Facts(), cluster.kinds("el"), platform=EL_9, group=cluster.nodes["el"]))
    for file in state.files:
        sh(f"install -D /dev/stdin {file.path}", file.data.decode())
    return state


def test_the_gpu_lock_leaves_authselects_files_alone_and_follows_them(sh, lock):
    # All in one login, as the files in between are not for this system's sshd.
    script = f"""
    cp /etc/pam.d/sshd /tmp/own; cat >/etc/pam.d/sshd; cp /etc/pam.d/sshd /tmp/before
    trap 'cp /tmp/own /etc/pam.d/sshd' EXIT
    mkdir -p /etc/authselect /var/lib/authselect /etc/dconf/db/distro.d/locks
    authselect select local --force --quiet
    {PAM} add; {PAM} check; authselect check >&2
    grep -h '^-\\?session' /etc/pam.d/sshd /etc/pam.d/muster-password-auth
    authselect enable-feature with-mkhomedir --quiet
    if {PAM} check; then exit 1; fi
    {PAM} add; grep -q mkhomedir /etc/pam.d/muster-password-auth
    {PAM} remove; cmp /tmp/before /etc/pam.d/sshd; test ! -e /etc/pam.d/muster-password-auth; authselect check >&2
    """
    included, *stack = sh(script, SSHD).splitlines()
    assert included.split()[:3] == ["session", "include", "muster-password-auth"]
    adopting = next(index for index, line in enumerate(stack) if "step_extern" in line)
    assert "pam_systemd.so" in stack[adopting + 1]


def test_the_selinux_module_links_with_a_real_policy_and_is_removed_again(sh, lock):
    command = next(command for command in lock.commands if "SELinux" in command.name)
    check, run, undo = map(shlex.join, (command.check, command.run, command.undo))
    search = "sesearch --allow -s sshd_t -t var_spool_t -c sock_file -p write /etc/selinux/default/policy/policy.*"
    sh(f"{check}; ln -s /bin/true /usr/local/sbin/selinuxenabled")
    sh("install /dev/stdin /usr/local/sbin/semodule", '#!/bin/sh\nexec /usr/sbin/semodule --noreload "$@"\n')
    assert sh(f"if {check}; then exit 1; fi; {search}") == ""
    assert "allow sshd_t var_spool_t:sock_file" in sh(f"{run}; {check}; {search}")
    assert sh(f"{undo} >&2; {search}") == ""


def test_apparmor_compiles_the_profile(sh):
    # Only unpacked, since its scripts would load profiles into the machine's kernel.
    sh("cd /tmp; apt-get -qq download apparmor; dpkg-deb --extract apparmor_*.deb aa")
    compiling = (
        "$(find /tmp/aa -name apparmor_parser -type f) --skip-kernel-load --skip-cache --base /tmp/aa/etc/apparmor.d"
    )
    assert "muster-apptainer" in sh(
        f"cat >/tmp/profile; {compiling} /tmp/profile; {compiling} --names /tmp/profile",
        fill("containers/apparmor", home=HOME),
    )
