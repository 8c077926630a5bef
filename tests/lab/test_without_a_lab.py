import os
import shlex
import ssl
import subprocess
import sys
from contextlib import suppress

import pytest

from muster.errors import InputError, MusterError
from muster.lab import Lab, LabHost, machine, tls


def test_a_lab_belongs_to_the_resolved_path(lab, tmp_path):
    (tmp_path / "link.yml").symlink_to("config.yml")
    assert Lab(tmp_path / "link.yml").state_dir == lab.state_dir
    assert Lab(tmp_path / "other.yml").state_dir != lab.state_dir


def test_no_lab_has_no_hosts_and_needs_no_removing(lab):
    assert (lab.exists, lab.hosts()) == (False, {})
    lab.down()
    with pytest.raises(InputError, match="muster lab up"):
        lab.ssh_argv("one", ["true"])


def test_a_host_that_the_lab_lacks_is_refused_by_ssh_itself(lab):
    variables = lab.connection_vars("login.example.org")
    argv = ["ssh", "-n", *shlex.split(variables["ansible_ssh_args"]), variables["ansible_host"], "true"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 255
    assert "The lab has no such host" in done.stderr


def test_an_ordinary_user_is_told_to_use_sudo(lab, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(MusterError, match="sudo"):
        lab.up([LabHost("one")])


def test_an_unknown_system_touches_nothing(lab):
    with pytest.raises(InputError, match="debian-12 or debian-13"):
        lab.up([], "plan9")
    assert not lab.state_dir.exists()


@pytest.mark.parametrize("name", ["--purge", "munge-"])
def test_what_apt_would_take_for_an_order_is_no_package(lab, name):
    with pytest.raises(InputError, match="not the name of a Debian package"):
        lab.provide([name])


def test_the_mirror_is_the_machines_own_debian_archive():
    others = "Debian-Security|http://mirror.example/security/\nDebian|cdrom://disc/\nUbuntu|http://mirror.example/u/\n"
    assert machine.choose_mirror(others) == machine.DEFAULT_MIRROR
    assert machine.choose_mirror(others + "Debian|http://mirror.example/debian/\n") == "http://mirror.example/debian"


def handshake(files, ca, address):
    context = ssl.create_default_context(cafile=ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    to_client, to_server = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = context.wrap_bio(to_client, to_server, server_hostname=address)
    server = files.server_context().wrap_bio(to_server, to_client, server_side=True)
    for side in (client, server):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()


def test_the_certificate_passes_strict_checks_for_its_own_lab_only(tmp_path):
    files = tls.certificates_in(tmp_path / "one")
    for address in ("127.0.0.1", Lab.gateway):
        handshake(files, files.ca, address)
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(files, files.ca, "198.18.1.1")
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(files, tls.certificates_in(tmp_path / "two").ca, "127.0.0.1")
    assert files.key.stat().st_mode & 0o077 == 0


def test_importing_the_lab_loads_no_library():
    script = "import sys, muster.lab; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cryptography", "pydantic", "ansible", "muster.config", "muster.site"} & set(loaded)
