"""Where Muster's own files lie on the control node."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def collection_root() -> Path:
    """Beside the package in a wheel, else the checkout."""
    installed = _PACKAGE.parent / "ansible_collections" / "muster" / "hpc"
    return installed if installed.is_dir() else _PACKAGE.parent.parent


def collections_path() -> Path:
    """The folder in which Ansible finds that collection by name."""
    root = collection_root()
    return root / ".collections" if (root / "pyproject.toml").exists() else root.parents[2]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "muster")
