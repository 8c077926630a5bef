import os
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from muster.paths import collection_root
from tests.support.site import BIN, LabSite, run

# Keeps a copy of the checkout, and the tools' own packages, out of sight.
APART = {"UV_NATIVE_TLS": "1", "ANSIBLE_COLLECTIONS_PATH": "/nonexistent", "PYTHONPATH": ""}


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The checkout as it is now, committed to a repository of its own."""
    root, copy = collection_root(), tmp_path_factory.mktemp("repository")
    listed = run("git", "-c", "safe.directory=*", "ls-files", "-coz", "--exclude-standard", cwd=root).stdout
    for name in listed.split("\0"):
        if (root / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, copy / name, follow_symlinks=False)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for command in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Copy")):
        run("git", *command, cwd=copy)
    return copy


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One bare host. The first test builds a cluster on it, and each of the others changes that."""
    if os.geteuid() != 0:
        pytest.skip("a lab needs root")
    site = LabSite(tmp_path_factory.mktemp("site") / "config.yml")
    # A run without --lab installs logrotate, and a lab offers only the packages that its file names.
    packages = {"extra": ["logrotate"]}
    site.write(
        {"name": "one", "controller": "solo", "packages": packages, "queues": [{"name": "first", "nodes": "solo"}]}
    )
    try:
        site.lab_up()
        yield site
    finally:
        site.lab.down()


class Environment:
    """An empty virtual environment, and commands that see nothing else."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.env = APART | {"VIRTUAL_ENV": str(folder / "venv"), "PATH": f"{folder}/venv/bin:{os.defpath}"}
        # The release under test, and not the newest that this Python can have.
        (folder / "constraints.txt").write_text(f"ansible-core=={version('ansible-core')}\n")
        self.env["UV_CONSTRAINT"] = str(folder / "constraints.txt")
        self.uv("venv", "--python", Path(sys.executable).resolve(), folder / "venv")

    def uv(self, *arguments, **options):
        return self.run(BIN / "uv", "--quiet", *arguments, **options)

    def run(self, *argv, cwd=None, **options):
        return run(*argv, env=self.env, cwd=cwd or self.folder, **options)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)
