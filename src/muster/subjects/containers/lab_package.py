"""Apptainer for hosts that have no way out: fetched on the machine, and put beside their packages."""

import shutil
import urllib.request
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from muster.errors import MusterError
from muster.lab import machine
from muster.lab.images import CACHE, Image
from muster.lab.machine import Progress
from muster.lab.repository import Repository
from muster.platforms import PLATFORMS
from muster.subjects.containers.install import release_url

_FOLDER = CACHE / "apptainer"


def offer(version: str, systems: Sequence[Image], progress: Progress) -> str:
    """Puts Apptainer in the folder that each system's hosts have mounted, and gives its name there."""
    archive, package = f"apptainer-{version}.tar", f"apptainer-{version}.deb"
    folders = {system: Repository(system).folder for system in systems}
    # Whether micromamba is found may differ from run to run, and that must not give the hosts another build.
    for name in (archive, package):
        if all((folder / name).exists() for folder in folders.values()):
            return name
    machine.require_root("fetch Apptainer for a lab")
    micromamba = shutil.which("micromamba")
    name = archive if micromamba else package
    for system, folder in folders.items():
        found = from_conda(micromamba, version, progress) if micromamba else _from_release(version, system, progress)
        with suppress(FileExistsError):
            (folder / name).hardlink_to(found)
    return name


def from_conda(micromamba: str, version: str, progress: Progress) -> Path:
    archive, prefix, draft = _FOLDER / f"conda-{version}.tar", _FOLDER / "prefix", _FOLDER / "draft"
    with _locked(progress):
        if archive.exists():
            return archive
        progress(f"Fetching Apptainer {version} from conda-forge (first time only)")
        machine.remove_tree(prefix)
        channel = "--override-channels", "--channel", "conda-forge"
        machine.run([micromamba, "create", "--quiet", "--yes", "--prefix", prefix, *channel, f"apptainer={version}"])
        machine.run(["tar", "--create", "--file", draft, "--exclude=./include", "--exclude=*.a", "-C", prefix, "."])
        draft.replace(archive)
        machine.remove_tree(prefix)
        return archive


def _from_release(version: str, system: Image, progress: Progress) -> Path:
    package, draft = _FOLDER / f"{system.os}-{version}.deb", _FOLDER / "draft"
    with _locked(progress):
        if package.exists():
            return package
        progress(f"Downloading Apptainer {version} for {system.os} (first time only)")
        url = release_url(version, next(row for row in PLATFORMS if row.name == system.os))
        try:
            with urllib.request.urlopen(url, timeout=60) as reply, draft.open("wb") as file:
                shutil.copyfileobj(reply, file)
        except OSError as error:
            raise MusterError(f"cannot download {url}: {error}; with micromamba, the lab uses conda-forge") from None
        # Fails for a download that was cut short.
        machine.run(["dpkg-deb", "--contents", draft])
        draft.chmod(0o644)
        return draft.replace(package)


def _locked(progress: Progress) -> AbstractContextManager[None]:
    return machine.locked(machine.make_folder(_FOLDER), waiting=lambda: progress("Waiting for another lab's download"))
