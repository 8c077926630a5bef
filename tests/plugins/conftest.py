import os
import shutil
from pathlib import Path

import pytest

from tests.plugins.host import Host

_STAND_INS = {
    "accounts": ("groupadd", "useradd", "usermod", "gpasswd"),
    "packages": ("apt-cache", "apt-get", "dpkg", "dpkg-query", "dnf", "rpm"),
    "systemctl": ("systemctl", "journalctl"),
}
_REAL = ("cat", "cp", "grep", "ln", "mkdir", "mv", "rm", "sed", "sh", "sort", "test", "touch")


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    folder, sources = tmp_path_factory.mktemp("bin"), Path(__file__).with_name("commands")
    for source, names in _STAND_INS.items():
        script = "#!/bin/sh\n" + (sources / "common.sh").read_text() + (sources / f"{source}.sh").read_text()
        for name in names:
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
    for name in _REAL:
        (folder / name).symlink_to(shutil.which(name))
    return folder


@pytest.fixture
def host(tmp_path, commands, monkeypatch):
    mask = os.umask(0o022)
    yield Host(tmp_path, commands, monkeypatch)
    os.umask(mask)
