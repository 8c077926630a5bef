"""Images in a lab: built for real, kept in the lab's folder, and with nothing that needs a kernel or a way out."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from muster.config.sections.images import Image
from muster.images import sif, system
from muster.images.survey import gallery_queues, region_of
from muster.lab import disk, machine
from muster.lab.images import Image as System
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.lab.repository import Repository
from muster.lab.standin.images import images_folder
from muster.lab.standin.launch import running_in
from muster.lab.state import State
from muster.render.azure.names import Json
from muster.site.images import LATEST, InGallery, builder_of, declared_image
from muster.site.model import Cluster

_FIRST = "1.0.0"


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    if cluster.config.azure and (others := _others_images(cluster)):
        running_in(lab, "azure").command("provide", resources=others)
    images = []
    for image in cluster.config.images:
        if image.kind == "container" and _needs_outside(lab, cluster, image):
            progress(f"The lab reaches no outside registry, and leaves out {image.name}")
        else:
            images.append(_node_image(lab, cluster, image, progress) if image.kind == "node" else image)
    return replace(cluster, config=cluster.config.model_copy(update={"images": tuple(images)}))


def _others_images(cluster: Cluster) -> dict[str, Json]:
    """What the file takes to exist in galleries. A version that it does not name is 1.0.0."""
    resources: dict[str, Json] = {}
    for queue, source in gallery_queues(cluster):
        image, pin = declared_image(cluster, queue)
        if not (image and image.kind == "node") and not pin:
            located = {"location": region_of(cluster, queue)}
            version = InGallery(source.definition, _FIRST if source.version == LATEST else source.version)
            parents = source.definition.partition("/providers/")[0], source.definition.rsplit("/", 2)[0]
            resources |= dict.fromkeys((*parents, source.definition, version.id), located)
    return resources


def _needs_outside(lab: Lab, cluster: Cluster, image: Image) -> bool:
    text = sif.definition(cluster, image).decode(errors="replace")
    is_remote = re.search(r"^bootstrap:\s*(?!scratch|localimage)\w", text, re.IGNORECASE | re.MULTILINE)
    hosts = re.findall(r"^from:\s*([^/:\s]*)", text, re.IGNORECASE | re.MULTILINE)
    return bool(is_remote) and not (
        hosts and {"localhost", "127.0.0.1", *lab.hosts(), *lab.hosts().values()} >= {*hosts}
    )


def _node_image(lab: Lab, cluster: Cluster, image: Image, progress: Progress) -> Image:
    own_system, is_root = State.of_config(lab.config_path).require().os, os.geteuid() == 0
    changes: dict[str, object] = {"output": str(images_folder(lab))}
    if builder_of(cluster, image) == "azure":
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
