"""The large files that `containers:` names on the control node."""

import contextlib
import hashlib
import os
from pathlib import Path

from muster.errors import InputError
from muster.paths import cache_folder
from muster.plan.local import LocalContext
from muster.subjects.containers.versions import local_files

_SIF_MAGIC = b"SIF_MAGIC"
_SIF_MAGIC_OFFSET = 32


def describe(context: LocalContext) -> dict[str, object]:
    """`files` has each one's full path and digest, by its name in config.yml. `relay` is a folder for transit."""
    found = {}
    for name in local_files(context.cluster):
        path = context.path_of(name).resolve()
        try:
            with path.open("rb") as file:
                if name.endswith(".sif") and not file.read(64).startswith(_SIF_MAGIC, _SIF_MAGIC_OFFSET):
                    raise InputError(f"containers: {path} is not a SIF image; make one with `apptainer build`")
            found[name] = {"path": str(path), "digest": _digest(path)}
        except OSError as error:
            raise InputError(f"containers: cannot read {path}: {error.strerror}; paths start at config.yml") from None
    return {"files": found, "relay": str(cache_folder() / "relay")}


def _digest(path: Path) -> str:
    """Gigabytes are read again only when the file has been touched."""
    status = path.stat()
    version = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} "
    cache = cache_folder() / "digests"
    note = cache / hashlib.sha256(os.fsencode(path)).hexdigest()
    with contextlib.suppress(OSError):
        known = note.read_text()
        if known.startswith(version) and len(known) == len(version) + 64:
            return known.removeprefix(version)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with contextlib.suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        note.write_text(version + digest)
    return digest
