"""The released code, taken from the history and run with this environment's Python."""

import io
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

COMMIT = "44d0d79"
HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
COLLECTION_PARTS = ("galaxy.yml", "inventories", "meta", "playbooks", "plugins", "roles", "templates")


@dataclass(frozen=True)
class Tree:
    """A copy of the project."""

    root: Path

    @property
    def environment(self):
        return {"PYTHONPATH": os.pathsep.join([str(self.root / "src"), str(CHECKOUT)])}

    @property
    def muster(self):
        return [sys.executable, "-P", "-c", "from muster.cli.main import main; main()"]


def unpack(folder):
    """Skips the test in a shallow clone, or where there is no history at all."""
    git = ["git", "-C", CHECKOUT]
    if subprocess.run([*git, "cat-file", "-e", f"{COMMIT}^{{commit}}"], capture_output=True).returncode:
        pytest.skip(f"this checkout's history lacks the release {COMMIT}; `git fetch --unshallow` gets it")
    archive = subprocess.run([*git, "archive", COMMIT], stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        # Debian 12's Python has no extraction filters, and later ones warn unless one is chosen.
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(folder)
    # As an editable install links it.
    collection = folder / ".collections/ansible_collections/muster/hpc"
    collection.mkdir(parents=True)
    for part in COLLECTION_PARTS:
        (collection / part).symlink_to(folder / part)
    return Tree(folder)
