"""Apptainer for hosts that have no way out: fetched on the machine, and put beside their packages."""

import re
import shutil
import urllib.request
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from muster.config.sections.containers import ContainerImage, Install, package_form
from muster.errors import MusterError
from muster.lab import disk, machine
from muster.lab.images import CACHE, Image
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.lab.repository import Repository
from muster.lab.state import State
from muster.render.apptainer_install import release_url
from muster.site.distributions import DISTRIBUTIONS
from muster.site.model import Cluster

_FOLDER = CACHE / "apptainer"


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    containers = cluster.config.containers
    if containers is None:
        return cluster
    record = State.of_config(lab.config_path).require()
    systems = [Image(name) for name in sorted({record.os, *(host.os for host in record.hosts.values())})]
    install = containers.install
    if install.file:
        lab.provide(_dependencies(lab.config_path.parent / Path(install.file).expanduser()), progress)
    else:
        name = _offer(install.version, systems, progress)
        for system in systems:
            Repository(system).provide(_dependencies(Repository(system).folder / name), progress)
        install = Install.model_construct(url=f"file:///{disk.REPOSITORY}/{name}")
    within = {"localhost", "127.0.0.1", *lab.hosts(), *lab.hosts().values()}
    images = tuple(image for image in containers.images if image.is_local or _registry(image) in within)
    if left_out := [image.name for image in containers.images if image not in images]:
        progress(f"The lab reaches no outside registry, and leaves out {', '.join(left_out)}")
    registries = tuple(item for item in containers.registries if item.host.partition(":")[0] in within)
    rehearsed = containers.model_copy(update={"install": install, "images": images, "registries": registries})
    return replace(cluster, config=cluster.config.model_copy(update={"containers": rehearsed}))


def _registry(image: ContainerImage) -> str:
    """The first part of a name is a registry only if it has a dot or a port."""
    first, slash, _ = image.source.removeprefix("docker://").partition("/")
    return first.partition(":")[0] if slash and (first == "localhost" or re.search("[.:]", first)) else ""


def _offer(version: str, systems: list[Image], progress: Progress) -> str:
    """Puts Apptainer in the folder that each system's hosts have mounted, and gives its name there."""
    archive, package = f"apptainer-{version}.tar", f"apptainer-{version}.deb"
    folders = {system: Repository(system).folder for system in systems}
    # sudo's PATH may differ from run to run, and the hosts must not be given another build for that.
    for name in (archive, package):
        if all((folder / name).exists() for folder in folders.values()):
            return name
    machine.require_root("fetch Apptainer for a lab")
    micromamba = shutil.which("micromamba")
    with machine.locked(machine.make_folder(_FOLDER), waiting=lambda: progress("Waiting for another lab's download")):
        for system, folder in folders.items():
            found = _conda(micromamba, version, progress) if micromamba else _release(version, system, progress)
            if not (offered := folder / (archive if micromamba else package)).exists():
                offered.hardlink_to(found)
    return archive if micromamba else package


def _conda(micromamba: str, version: str, progress: Progress) -> Path:
    archive, prefix, draft = (_FOLDER / name for name in (f"conda-{version}.tar", "prefix", "draft"))
    if not archive.exists():
        progress(f"Fetching Apptainer {version} from conda-forge (first time only)")
        machine.remove_tree(prefix)
        channel = "--override-channels", "--channel", "conda-forge"
        machine.run([micromamba, "create", "--quiet", "--yes", "--prefix", prefix, *channel, f"apptainer={version}"])
        machine.run(["tar", "--create", "--file", draft, "--exclude=./include", "--exclude=*.a", "-C", prefix, "."])
        draft.replace(archive)
        machine.remove_tree(prefix)
    return archive


def _release(version: str, system: Image, progress: Progress) -> Path:
    package, draft = _FOLDER / f"{system.os}-{version}.deb", _FOLDER / "draft"
    if not package.exists():
        progress(f"Downloading Apptainer {version} for {system.os} (first time only)")
        url = release_url(version, next(row for row in DISTRIBUTIONS if row.name == system.os))
        try:
            with urllib.request.urlopen(url, timeout=60) as reply, draft.open("wb") as file:
                shutil.copyfileobj(reply, file)
        except OSError as error:
            raise MusterError(f"cannot download {url}: {error}; with micromamba, the lab uses conda-forge") from None
        machine.run(["dpkg-deb", "--contents", draft])
        draft.chmod(0o644)
        draft.replace(package)
    return package


def _dependencies(package: Path) -> list[str]:
    """The first of each set of alternatives."""
    is_deb = package_form(package.name) == "deb" and package.exists()
    needs = machine.run(["dpkg-deb", "--field", package, "Depends"]) if is_deb else ""
    return re.findall(r"(?:^|,)\s*([a-z0-9][a-z0-9+.-]+)", needs)
