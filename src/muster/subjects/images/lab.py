"""Images in a lab: built for real, kept in the lab's folder, and with nothing that needs a kernel or a way out."""

import os

from muster.lab import disk, machine
from muster.lab.images import Image as System
from muster.lab.rehearsal import Rehearsal
from muster.lab.repository import Repository
from muster.site.model import Cluster, with_config
from muster.subjects.images import system
from muster.subjects.images.config import Image, images_of
from muster.subjects.images.declared import builder_of
from muster.subjects.images.lab_trees import images_folder


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    images = (_node_image(rehearsal, cluster, image) if image.kind == "node" else image for image in images_of(cluster))
    return with_config(cluster, images=tuple(images))


def _node_image(rehearsal: Rehearsal, cluster: Cluster, image: Image) -> Image:
    lab, progress = rehearsal.lab, rehearsal.progress
    own_system, is_root = lab.default_system(), os.geteuid() == 0
    changes: dict[str, object] = {"output": str(images_folder(lab))}
    if builder_of(cluster, image) != "local":
        # The build VM is a lab host like any other.
        changes |= {"gpu": None, "base": own_system}
        if is_root:
            lab.provide([*system.own_packages(image), *(["ansible-core"] if image.roles else [])], progress)
        return image.model_copy(update=changes)
    if is_root and system.disk_formats(image):
        machine.install_missing(system.DISK_TOOLS, progress)
    changes |= {
        "mounts": {**image.mounts, f"/{disk.REPOSITORY}": str(Repository(System(own_system)).folder)},
        "datasources": ("NoCloud",),
        "formats": (*image.formats, *(["rootfs"] if image.upload else [])),
        **({"gpu": None} if image.driver.repository else {}),
    }
    return image.model_copy(update=changes)
