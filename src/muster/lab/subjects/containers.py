"""Apptainer comes from the lab's own packages, and images from outside registries are left out."""

import re
from pathlib import Path

from muster.config.sections.containers import ContainerImage, Install, package_form
from muster.lab import apptainer, disk, machine
from muster.lab.images import Image
from muster.lab.rehearsal import Rehearsal, with_config
from muster.lab.repository import Repository
from muster.site.model import Cluster


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    containers = cluster.config.containers
    if containers is None:
        return cluster
    install = _install(rehearsal, containers.install)
    images = tuple(image for image in containers.images if image.is_local or rehearsal.reaches(_registry(image)))
    if left_out := [image.name for image in containers.images if image not in images]:
        rehearsal.progress(f"The lab reaches no outside registry, and leaves out {', '.join(left_out)}")
    registries = tuple(item for item in containers.registries if rehearsal.reaches(item.host.partition(":")[0]))
    rehearsed = containers.model_copy(update={"install": install, "images": images, "registries": registries})
    return with_config(cluster, containers=rehearsed)


def _install(rehearsal: Rehearsal, given: Install) -> Install:
    lab, progress = rehearsal.lab, rehearsal.progress
    if given.file:
        lab.provide(_dependencies(lab.config_path.parent / Path(given.file).expanduser()), progress)
        return given
    systems = [Image(name) for name in lab.systems()]
    name = apptainer.offer(given.version, systems, progress)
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
