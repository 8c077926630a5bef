import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from muster.errors import MusterError
from muster.lab import LabHost, ssh
from muster.lab.state import State

NOBODY = 65534


def ansible(*arguments):
    argv = [Path(sys.executable).with_name("ansible"), *arguments]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)


def test_arguments_arrive_exactly(lab, host):
    arguments = ["", "two words", "$HOME", "`id`", "it's", '"', "*", "a\nb", "; exit 3", "-x", "é", "\\"]
    done = lab.run(host, ["python3", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *arguments])
    assert json.loads(done.stdout) == arguments


def test_input_output_and_status_pass_through(lab, host):
    data = bytes(range(256)) + b"\n~.\n"
    done = lab.run(host, ["sh", "-c", "cat; echo oops >&2; exit 42"], input=data, text=False)
    assert (done.returncode, done.stdout, done.stderr) == (42, data, b"oops\n")


def test_a_terminal_is_given_only_on_request(lab):
    for tty, status in ((True, 0), (False, 1)):
        argv = lab.ssh_argv("twelve", ["test", "-t", "0"], tty=tty)
        assert subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True).returncode == status


def test_pam_judges_each_login_of_a_new_user(lab, host, sh):
    sh(lab, host, "useradd ada")
    assert sh(lab, host, "id -un", user="ada") == "ada"
    sh(lab, host, "touch /etc/nologin")
    assert [lab.run(host, ["true"], "ada").returncode for _ in range(6)] == [255] * 6
    sh(lab, host, "rm /etc/nologin")
    assert sh(lab, host, "id -un", user="ada") == "ada"


def test_plain_ansible_reaches_the_lab_and_nothing_else(lab):
    inventory = lab.inventory({"nodes": ["twelve", "stranger"]})
    done = ansible("all", "-i", inventory, "-m", "ping")
    assert "twelve | SUCCESS" in done.stdout
    assert "thirteen | SUCCESS" in done.stdout
    assert "stranger | UNREACHABLE" in done.stdout
    # Ansible can drop what ssh said if that ends while it is being sent a module.
    assert "no such host" in ansible("stranger", "-i", inventory, "-m", "raw", "-a", "true").stdout


def test_hosts_answer_to_their_names_with_the_ssh_config(lab):
    done = subprocess.run(["ssh", "-nF", lab.ssh_config(), "thirteen", "hostname"], capture_output=True, text=True)
    assert done.stdout == "thirteen\n"


def test_an_unknown_host_is_named_with_the_known_ones(lab):
    with pytest.raises(MusterError, match=r"no host 'stranger'.*twelve"):
        lab.ssh_argv("stranger", ["true"])


def test_only_the_user_behind_sudo_logs_in_without_root(new_lab, monkeypatch):
    monkeypatch.setenv("SUDO_UID", str(NOBODY))
    monkeypatch.setenv("SUDO_GID", str(NOBODY))
    new_lab.up([LabHost("one")])
    # This test's own interpreter may lie in root's home.
    if os.path.exists("/usr/bin/python3"):
        monkeypatch.setattr(sys, "executable", "/usr/bin/python3")
        ssh.set_up(State(new_lab.state_dir))

    def hostname_as(uid):
        return new_lab.run("one", ["hostname"], cwd="/", group=NOBODY, preexec_fn=lambda: os.setuid(uid))

    assert hostname_as(NOBODY).stdout == "one\n"
    assert hostname_as(1).returncode == 255
    assert new_lab.run("one", ["hostname"]).stdout == "one\n"
