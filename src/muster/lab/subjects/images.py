"""Images in a lab: built for real, kept in the lab's folder, and with nothing that needs a kernel or a way out."""

import os
import re

from muster.config.sections.images import Image
from muster.images import sif, system
from muster.images.survey import gallery_queues, region_of
from muster.lab import disk, machine
from muster.lab.images import Image as System
from muster.lab.rehearsal import Rehearsal, with_config
from muster.lab.repository import Repository
from muster.lab.standin.images import images_folder
from muster.lab.standin.launch import running_in
from muster.render.azure.names import Json
from muster.site.images import LATEST, InGallery, builder_of, declared_image
from muster.site.model import Cluster

_FIRST = "1.0.0"


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    if cluster.config.azure and (existing := _existing_versions(cluster)):
        running_in(rehearsal.lab, "azure").command("provide", resources=existing)
    images = []
    for image in cluster.config.images:
        if image.kind == "container" and _needs_outside(rehearsal, cluster, image):
            rehearsal.progress(f"The lab reaches no outside registry, and leaves out {image.name}")
        else:
            images.append(_node_image(rehearsal, cluster, image) if image.kind == "node" else image)
    return with_config(cluster, images=tuple(images))


def _existing_versions(cluster: Cluster) -> dict[str, Json]:
    """The gallery versions that the file uses and Muster does not build. Where it names none, 1.0.0 exists."""
    resources: dict[str, Json] = {}
    for queue, source in gallery_queues(cluster):
        image, pin = declared_image(cluster, queue)
        if not (image and image.kind == "node") and not pin:
            located = {"location": region_of(cluster, queue)}
            version = InGallery(source.definition, _FIRST if source.version == LATEST else source.version)
            parents = source.definition.partition("/providers/")[0], source.definition.rsplit("/", 2)[0]
            resources |= dict.fromkeys((*parents, source.definition, version.id), located)
    return resources


def _needs_outside(rehearsal: Rehearsal, cluster: Cluster, image: Image) -> bool:
    text = sif.definition(cluster, image).decode(errors="replace")
    is_remote = re.search(r"^bootstrap:\s*(?!scratch|localimage)\w", text, re.IGNORECASE | re.MULTILINE)
    hosts = re.findall(r"^from:\s*([^/:\s]*)", text, re.IGNORECASE | re.MULTILINE)
    return bool(is_remote) and not (hosts and all(map(rehearsal.reaches, hosts)))


def _node_image(rehearsal: Rehearsal, cluster: Cluster, image: Image) -> Image:
    lab, progress = rehearsal.lab, rehearsal.progress
    own_system, is_root = lab.default_system(), os.geteuid() == 0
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
