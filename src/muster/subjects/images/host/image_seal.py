"""Take from an image all that makes it one machine, and look for secrets in what is left."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence

from ansible_collections.muster.hpc.plugins.module_utils import files
from ansible_collections.muster.hpc.plugins.module_utils.process import attempt, run

_SECRET_PATHS = {
    "/etc/munge/*.key": "a munge key",
    "/etc/ssh/ssh_host_*_key": "an SSH host key",
    "*/slurm.key": "a Slurm key",
    "*/jwt_hs256.key": "a Slurm key",
    "/var/lib/muster/secrets/*": "a secret of Muster's",
    "/etc/muster/registries.json": "registry logins",
    "/etc/apt/auth.conf*": "a repository login",
    "/etc/krb5.keytab": "a Kerberos key",
    "*/.netrc": "logins",
    "*/.git-credentials": "logins",
    "*/.azure/*token*": "an Azure token",
    "/var/lib/systemd/random-seed": "a random seed",
    "/var/lib/cloud/instances/*": "cloud-init's data",
}
_IDENTITIES = (
    "/etc/munge/munge.key",
    "/etc/ssh/ssh_host_*",
    "/etc/ssl/private/ssl-cert-snakeoil.key",
    "/etc/sudoers.d/90-cloud-init-users",
    "/etc/netplan/50-cloud-init.yaml",
    # DKMS makes itself a key with which to sign modules.
    "/var/lib/dkms/mok.*",
    "/var/lib/dbus/machine-id",
    "/var/lib/systemd/random-seed",
    "/var/lib/systemd/credential.secret",
    "/var/lib/cloud/*",
    "/var/lib/dhcp/*",
    "/var/lib/apt/lists/*_*",
    "/var/cache/apt/*.bin",
    "/var/cache/apt/archives/*.deb",
    "/var/log/journal/*",
    "/root/.*_history",
    "/root/.ansible",
)
_AGENT = "/var/lib/waagent"
_SEARCHED = ("etc", "root", "home", "opt", "srv", "tmp", "var", "usr/local")
"""The rest of /usr comes from packages, whose examples and test keys everybody has."""
_PRIVATE_KEY = re.compile(rb"^-----BEGIN [A-Z ]*PRIVATE KEY-----\r?\n(?:[\w-]+: .*\n|\r?\n)*[A-Za-z0-9+/]{40}", re.M)
_LOGIN_IN_URL = re.compile(rb"^[^#\n]*://[^/\s:@]+:[^/\s@]+@", re.M)
_PASSWORD = re.compile(rb"^[^:\n]+:!?\$", re.M)
_LARGEST_READ = 2**17


def generalise(build_only: Sequence[str], login: str) -> None:
    if login:
        attempt(["userdel", "--force", "--remove", login])
    for path in (*build_only, *(path for pattern in _IDENTITIES for path in glob.glob(pattern))):
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path, ignore_errors=True)
        else:
            files.remove(path)
    # Empty and not absent, or systemd would take the next boot for a first one and reset every unit.
    open("/etc/machine-id", "w").close()
    if os.path.isdir(_AGENT):
        # Azure's agent needs its keys to report on this very command, so they go once it has stopped.
        settings = (
            "RemainAfterExit=yes",
            "Before=walinuxagent.service waagent.service",
            f"ExecStop=/bin/rm -rf {_AGENT}",
        )
        run(["systemd-run", *(f"--property={setting}" for setting in settings), "/bin/true"])


def secrets(root: str, allowed: Sequence[str] = ()) -> list[str]:
    """One line for each file that holds one."""
    found = []
    for path, full in _files(root):
        if not any(fnmatch.fnmatchcase(path, pattern) for pattern in (*allowed, f"{_AGENT}/*")):
            found += [f"{path} holds {what}" for what in _secrets_in(path, full)][:1]
    return found


def _files(root: str) -> Iterator[tuple[str, str]]:
    for top in _SEARCHED:
        for folder, _, names in os.walk(os.path.join(root, top)):
            for full in sorted(os.path.join(folder, name) for name in names):
                if os.path.isfile(full) and not os.path.islink(full) and os.path.getsize(full):
                    yield "/" + os.path.relpath(full, root), full


def _secrets_in(path: str, full: str) -> Iterator[str]:
    yield from (what for pattern, what in _SECRET_PATHS.items() if fnmatch.fnmatchcase(path, pattern))
    data = files.read(full) or b"" if os.path.getsize(full) <= _LARGEST_READ else b""
    if path in ("/etc/machine-id", "/var/lib/dbus/machine-id"):
        yield "a machine id"
    if b"PRIVATE KEY-----" in data and _PRIVATE_KEY.search(data):
        yield "a private key"
    if path.startswith("/etc/shadow") and _PASSWORD.search(data):
        yield "a password"
    if path.startswith(("/etc/apt/", "/etc/environment", "/etc/pip.conf")) and _LOGIN_IN_URL.search(data):
        yield "a URL with a password"
