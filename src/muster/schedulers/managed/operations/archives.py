"""The archives of `muster backup`, on the control node."""

import gzip
import json
import os
import shutil
import tarfile
import time
import zlib
from pathlib import Path
from typing import NamedTuple

from muster.errors import InputError, MusterError
from muster.plan.local import LocalContext
from muster.slurm.version import SlurmVersion, can_join

_FORMAT = 1
_CHUNK = 2**20


class About(NamedTuple):
    cluster: str
    slurm: SlurmVersion


def read_about(path: Path) -> About:
    try:
        with tarfile.open(path, "r:gz") as archive:
            first = archive.next()
            file = archive.extractfile(first) if first and first.name == "about.json" else None
            about = json.loads(file.read(_CHUNK) if file else "")
        if about["format"] > _FORMAT:
            raise InputError(f"a newer Muster made {path}; upgrade Muster")
        return About(about["cluster"], SlurmVersion.parse(about["slurm"]))
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not an archive that `muster backup` made") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def _expect_whole(path: Path) -> None:
    try:
        with gzip.open(path) as file:
            while file.read(_CHUNK):
                pass
    except (OSError, zlib.error, EOFError):
        raise InputError(f"{path} is cut off or damaged; use another archive") from None


def check(context: LocalContext, path: str, slurm: str) -> None:
    about, name = read_about(Path(path)), context.cluster.name
    if about.cluster != name:
        raise InputError(f"{path} is of the cluster {about.cluster}, not of {name}")
    if not can_join(about.slurm, SlurmVersion.parse(slurm)):
        raise InputError(f"Slurm {slurm} cannot read the state of {about.slurm} in {path}; restore it on {about.slurm}")
    _expect_whole(Path(path))


def make_room(context: LocalContext, landing: str) -> None:
    """Ansible fetches a file with the umask's mode, so it lands in a folder that nobody else can enter."""
    folder = Path(landing)
    try:
        folder.mkdir(0o700, parents=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder.parent}: {error.strerror}") from None


def keep(context: LocalContext, landing: str) -> str:
    folder = Path(landing)
    fetched = folder / "archive"
    target = folder.with_name(f"{context.cluster.name}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.tar.gz")
    try:
        _expect_whole(fetched)
        fetched.chmod(0o600)
        os.replace(fetched, target)
    except InputError:
        raise MusterError(f"the archive did not arrive in {folder.parent}; -v shows why") from None
    finally:
        shutil.rmtree(folder)
    return f"wrote {target}; it holds the cluster's secrets"
