import os
from pathlib import Path

import pytest

from muster.lab import Lab, LabHost, kernel


@pytest.fixture(scope="session", autouse=True)
def _needs_root():
    if os.geteuid() != 0:
        pytest.skip("a lab needs root")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """One host of each operating system, shared by a module's tests."""
    lab = Lab(tmp_path_factory.mktemp("lab") / "config.yml")
    try:
        lab.up([LabHost("twelve", gpus=2)])
        lab.up([LabHost("thirteen", gpus=2)], os="debian-13")
        yield lab
    finally:
        lab.down()


@pytest.fixture(params=["twelve", "thirteen"])
def host(request):
    return request.param


@pytest.fixture
def new_lab(tmp_path):
    lab = Lab(tmp_path / "config.yml")
    yield lab
    lab.down()


@pytest.fixture(scope="session")
def sh():
    def run(lab, host, script, user="root"):
        done = lab.run(host, ["sh", "-ec", script], user, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def traces():
    """All that the machine shows of a lab, found without the lab's own record."""

    def find(lab):
        key = lab.state_dir.name
        found = [f"mount {mount.point}" for mount in kernel.mounts() if key in str(mount.point)]
        found += [f"cgroup {folder}" for folder, _, _ in os.walk("/sys/fs/cgroup") if key in folder]
        for process in Path("/proc").glob("[0-9]*"):
            try:
                command = (process / "cmdline").read_bytes()
                # A zombie has no command line, and waits only for the machine's init.
                if command and key.encode() in command + (process / "cgroup").read_bytes():
                    found.append(f"process {command!r}")
            except OSError:
                continue
        return found + ([f"state {lab.state_dir}"] if lab.state_dir.exists() else [])

    return find
