"""`images:` can be built, and each queue's image can be booted."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from muster.config.problems import KeyPath, Problem, suggestion
from muster.config.sections.cluster import SiteSection
from muster.config.sections.images import Image
from muster.site.checks.common import check_scripts, is_azure_image, repeated, with_paths
from muster.site.images import AZURE_BASES, LOCAL_BASES, VERSION, builder_of, declared_image, in_gallery, is_published
from muster.site.model import Cluster, Queue

_BUILT = {"name", "tests", "timeout"}
_NODE = _BUILT | {"base", "builder", "gpu", "driver", "infiniband", "packages", "roles", "scripts", "not_secret"}
_KEYS = {
    "an image that exists already": {"name", "id"},
    "a container image with a definition": _BUILT | {"definition", "files"},
    "a container image with a base": _BUILT | {"base", "packages"},
    "the local builder": _NODE
    | {"keep", "output", "formats", "upload", "kernel", "datasources", "mirror", "mounts", "replicas"},
    "the azure builder": _NODE | {"keep", "output", "source", "vm_size", "replicas"},
}
_CONTAINER_BASE = re.compile(r"(docker|oras)://[\w.:-]+(/[\w.-]+)*(:[\w.-]+|@sha256:[0-9a-f]{64})?")
_LONGEST_BUILD = 24 * 3600


def check(cluster: Cluster) -> Iterator[Problem]:
    # Gallery definitions and folders are named without case and punctuation.
    for _, index, first in repeated(re.sub(r"[\W_]+", "-", image.name.lower()) for image in cluster.config.images):
        message = "another image has this name, or nearly; rename one"
        yield Problem(("images", index, "name"), message, see_also=("images", first))
    for index, image in enumerate(cluster.config.images):
        path: KeyPath = ("images", index)
        yield from _keys(cluster, image, path)
        if image.kind != "existing":
            yield from _built(cluster, image, path)
    for path, queue in with_paths(cluster, cluster.cloud_queues):
        yield from _queue(cluster, queue, (*path, "image"))


def _keys(cluster: Cluster, image: Image, path: KeyPath) -> Iterator[Problem]:
    what = {
        "existing": "an image that exists already",
        "container": f"a container image with a {'definition' if image.definition else 'base'}",
        "node": f"the {builder_of(cluster, image)} builder",
    }[image.kind]
    for key in sorted(image.model_fields_set - _KEYS[what]):
        way_out = "remove it, or set builder:" if image.kind == "node" else "remove it"
        yield Problem((*path, key), f"has no meaning for {what}; {way_out}")


def _built(cluster: Cluster, image: Image, path: KeyPath) -> Iterator[Problem]:
    if not 0 < image.timeout <= _LONGEST_BUILD:
        yield Problem((*path, "timeout"), "must be from 1s to 24h")
    yield from check_scripts(cluster, image.scripts, (*path, "scripts"))
    yield from check_scripts(cluster, image.tests, (*path, "tests"))
    yield from _container(cluster, image, path) if image.kind == "container" else _node(cluster, image, path)


def _container(cluster: Cluster, image: Image, path: KeyPath) -> Iterator[Problem]:
    containers = cluster.config.containers
    # An additional cluster inherits `images:`, and need not use containers.
    if containers is None and isinstance(cluster.config, SiteSection):
        yield Problem(path, "a container image needs Apptainer; add containers: true")
    if containers and any(other.name == image.name for other in containers.images):
        yield Problem((*path, "name"), "containers.images has this name too; rename one")
    if image.base and not _CONTAINER_BASE.fullmatch(image.base):
        yield Problem((*path, "base"), "use docker://REGISTRY/NAME:TAG or oras://, with no login")
    for index, name in enumerate(image.files):
        if name.startswith(("/", "~")) or ".." in PurePosixPath(name).parts:
            yield Problem((*path, "files", index), "must lie in or below this file's folder; move it there")


def _node(cluster: Cluster, image: Image, path: KeyPath) -> Iterator[Problem]:
    builder = builder_of(cluster, image)
    bases = LOCAL_BASES if builder == "local" else AZURE_BASES
    if image.base is None:
        yield Problem(path, "say what it is: base: debian-13 for a node image, id: for one that exists, or definition:")
    elif image.base not in bases:
        way_out = suggestion(image.base, bases, f"use {' or '.join(bases)}")
        yield Problem((*path, "base"), f"the {builder} builder cannot start from {image.base[:80]!r}; {way_out}")
    if not image.formats and not image.upload:
        yield Problem((*path, "formats"), "names nothing to make; use qcow2, vhd or rootfs")
    if "driver" in image.model_fields_set and not image.gpu:
        yield Problem((*path, "driver"), "say whose it is with gpu: nvidia or gpu: amd")
    if len({PurePosixPath(role).name for role in image.roles}) < len(image.roles):
        yield Problem((*path, "roles"), "two folders have the same name; rename one")
    if image.gpu == "amd" and not image.driver.repository and (builder == "azure" or image.kernel == "cloud"):
        yield Problem((*path, "gpu"), "a cloud kernel has no driver for AMD; name AMD's repository under driver:")
    if is_published(cluster, image):
        yield from _published(cluster, image, path)


def _published(cluster: Cluster, image: Image, path: KeyPath) -> Iterator[Problem]:
    azure, containers = cluster.config.azure, cluster.config.containers
    if not azure or not azure.gallery:
        yield Problem(path, "needs a gallery to be published in; set azure.gallery")
        return
    if not re.fullmatch(r"[A-Za-z0-9]([\w.]*[A-Za-z0-9])?", azure.gallery):
        yield Problem(("azure", "gallery"), "Azure allows only letters, digits, dots and _ here; remove the rest")
    if builder_of(cluster, image) != "azure":
        return
    if not (azure.subnet or azure.bootstrap or any(queue.config.azure.subnet for queue in cluster.cloud_queues)):
        yield Problem(("azure", "subnet"), f"required, for the VM that builds {image.name}; name a subnet")
    if containers and containers.install.file:
        yield Problem(path, "a build VM cannot be sent containers.install.file; use install.url, or builder: local")
    if image.source and not is_azure_image(image.source):
        yield Problem((*path, "source"), "use an image's id, or publisher:offer:sku:version")


def _queue(cluster: Cluster, queue: Queue, path: KeyPath) -> Iterator[Problem]:
    image, pin = declared_image(cluster, queue)
    if image is None:
        if pin:
            name = (queue.config.image or "").partition("@")[0]
            way_out = suggestion(name, (image.name for image in cluster.config.images), "declare it")
            yield Problem(path, f"only a name under images: takes @VERSION; {way_out}")
    elif image.kind == "container":
        yield Problem(path, f"{image.name} is a container image, which no VM can boot; name a node image")
    elif image.kind == "node" and cluster.has_own_scheduler:
        yield Problem(path, "Muster's images join only Muster's own controller; name an existing image with id:")
    elif image.kind == "node" and not is_published(cluster, image):
        way_out = "set azure.gallery, and upload: true if it is to be built on this machine"
        yield Problem(path, f"{image.name} is built only as a local disk; {way_out}")
    elif pin and image.id and not in_gallery(image.id):
        yield Problem(path, f"{image.name} is in no gallery, so it has no versions to pin; remove @{pin[:40]}")
    elif pin and not VERSION.fullmatch(pin):
        yield Problem(path, f"{pin[:40]!r} is not a version; write three numbers, as in {image.name}@2026.105.93000")
