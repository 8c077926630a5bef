"""Apptainer comes from the lab's own packages, and images from outside registries are left out."""

import re
from pathlib import Path

from muster.lab import disk, machine
from muster.lab.images import Image as System
from muster.lab.rehearsal import Rehearsal
from muster.lab.repository import Repository
from muster.site.model import Cluster, with_config
from muster.subjects.containers import lab_package, sif
from muster.subjects.containers.config import ContainerImage, Install, containers_of, package_form
from muster.subjects.images.config import Image, images_of


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    cluster = _without_outside_bases(rehearsal, cluster)
    containers = containers_of(cluster)
    if containers is None:
        return cluster
    install = _install(rehearsal, containers.install)
    images = tuple(image for image in containers.images if image.is_local or rehearsal.reaches(_registry(image)))
    if left_out := [image.name for image in containers.images if image not in images]:
        rehearsal.progress(f"The lab reaches no outside registry, and leaves out {', '.join(left_out)}")
    registries = tuple(item for item in containers.registries if rehearsal.reaches(item.host.partition(":")[0]))
    rehearsed = containers.model_copy(update={"install": install, "images": images, "registries": registries})
    return with_config(cluster, containers=rehearsed)


def _without_outside_bases(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    images = images_of(cluster)
    left_out = [image for image in images if image.kind == "container" and _needs_outside(rehearsal, cluster, image)]
    for image in left_out:
        rehearsal.progress(f"The lab reaches no outside registry, and leaves out {image.name}")
    return with_config(cluster, images=tuple(image for image in images if image not in left_out))


def _install(rehearsal: Rehearsal, given: Install) -> Install:
    lab, progress = rehearsal.lab, rehearsal.progress
    if given.file:
        lab.provide(_dependencies(lab.config_path.parent / Path(given.file).expanduser()), progress)
        return given
    systems = [System(name) for name in lab.systems()]
    name = lab_package.offer(given.version, systems, progress)
    for repository in map(Repository, systems):
        repository.provide(_dependencies(repository.folder / name), progress)
    return Install.model_construct(url=f"file:///{disk.REPOSITORY}/{name}")


def _registry(image: ContainerImage) -> str:
    """The first part of a name is a registry only if it has a dot or a port."""
    first, slash, _ = image.source.removeprefix("docker://").partition("/")
    return first.partition(":")[0] if slash and (first == "localhost" or re.search("[.:]", first)) else ""


def _dependencies(package: Path) -> list[str]:
    """The first of each set of alternatives."""
    is_deb = package_form(package.name) == "deb" and package.exists()
    needs = machine.run(["dpkg-deb", "--field", package, "Depends"]) if is_deb else ""
    return re.findall(r"(?:^|,)\s*([a-z0-9][a-z0-9+.-]+)", needs)


def _needs_outside(rehearsal: Rehearsal, cluster: Cluster, image: Image) -> bool:
    text = sif.definition(cluster, image).decode(errors="replace")
    is_remote = re.search(r"^bootstrap:\s*(?!scratch|localimage)\w", text, re.IGNORECASE | re.MULTILINE)
    hosts = re.findall(r"^from:\s*([^/:\s]*)", text, re.IGNORECASE | re.MULTILINE)
    return bool(is_remote) and not (hosts and all(map(rehearsal.reaches, hosts)))
