"""`containers:` does not contradict itself."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from muster.config.problems import KeyPath, Problem, suggestion
from muster.config.sections.cluster import SiteSection
from muster.site.checks.common import repeated
from muster.site.model import Cluster
from muster.subjects.containers.config import Containers, Install, containers_of
from muster.subjects.images.config import Image, images_of
from muster.subjects.images.declared import builder_of

_SWITCHES = """
    allow container dir, allow container encrypted, allow container extfs, allow container sif,
    allow container squashfs, allow ipc ns, allow monitoring, allow pid ns, allow setuid, allow setuid-mount encrypted,
    allow setuid-mount extfs, allow user ns, allow uts ns, always use nv, always use rocm, config group, config passwd,
    config resolv_conf, enable fusemount, mount devpts, mount home, mount hostfs, mount proc, mount slave, mount sys,
    mount tmp, shared loop devices, systemd cgroups, use nvidia-container-cli, user bind control
"""
_OTHERS = """
    allow net groups, allow net networks, allow net users, allow netns paths, allow setuid-mount squashfs,
    apptheus socket path, binary path, bind path, cni configuration path, cni plugin path, download buffer size,
    download concurrency, download part size, enable overlay, enable underlay, image driver, limit container groups,
    limit container owners, limit container paths, max loop devices, memory fs type, mksquashfs mem, mksquashfs procs,
    mount dev, root default capabilities, sessiondir max size, suidbinary path
"""
_SHARED_FOLDERS = ("/", "/etc", "/home", "/opt", "/root", "/run", "/srv", "/usr", "/var", "/var/cache", "/var/lib")
_CONTAINER_BASE = re.compile(r"(docker|oras)://[\w.:-]+(/[\w.-]+)*(:[\w.-]+|@sha256:[0-9a-f]{64})?")


def check(cluster: Cluster) -> Iterator[Problem]:
    containers = containers_of(cluster)
    for index, image in enumerate(images_of(cluster)):
        if image.kind == "container":
            yield from _built_image(cluster, image, ("images", index))
        elif image.kind == "node" and containers and containers.install.file and builder_of(cluster, image) != "local":
            message = "a build VM cannot be sent containers.install.file; use install.url, or builder: local"
            yield Problem(("images", index), message)
    if containers is None:
        return
    yield from _install(containers.install)
    yield from _twice("binds", (bind.target or bind.source for bind in containers.binds))
    yield from _twice("images", (image.name for image in containers.images))
    yield from _twice("registries", (registry.host for registry in containers.registries))
    yield from _capabilities(containers)
    yield from _directives(containers)
    for index, registry in enumerate(containers.registries):
        if (registry.user is None) != (registry.password is None):
            given = "password" if registry.password else "user"
            yield Problem(_at("registries", index, given), "a login needs both user and password")
    if containers.cache in _SHARED_FOLDERS or containers.cache == containers.image_dir:
        yield Problem(_at("cache"), f"every user could write to {containers.cache}; name a folder for the cache alone")


def _at(*path: str | int) -> KeyPath:
    return "containers", *path


def _twice(key: str, names: Iterable[str]) -> Iterator[Problem]:
    for name, index, first in repeated(names):
        yield Problem(_at(key, index), f"{name} is named twice; keep one", see_also=_at(key, first))


def _install(install: Install) -> Iterator[Problem]:
    origin = "url" if install.url and install.origin == "release" else install.origin
    usable = {
        "release": {"version", "sha256", "setuid"},
        "url": {"url", "sha256"},
        "package": {"setuid"},
        "conda-forge": {"version"},
        "file": {"file", "sha256"},
    }
    for key in sorted(install.model_fields_set - usable[origin] - {"source"}):
        if getattr(install, key):
            yield Problem(_at("install", key), f"has no meaning when Apptainer comes from {origin}; remove it")
    if origin == "file" and not install.file:
        yield Problem(_at("install"), "name the package with file: PATH")
    if install.url and re.match(r"\w+://[^/]*@", install.url):
        yield Problem(_at("install", "url"), "a login in it would show in a process list; use file: instead")


def _capabilities(containers: Containers) -> Iterator[Problem]:
    capabilities = containers.capabilities
    if both := sorted(set(capabilities.add) & set(capabilities.drop)):
        yield Problem(_at("capabilities", "drop"), f"{', '.join(both)} is also under add; keep one")
    if capabilities.groups and not containers.install.setuid:
        yield Problem(_at("capabilities", "groups"), "grants work only with install.setuid; set that, or remove this")
    if capabilities.add and containers.install.setuid and not capabilities.groups:
        yield Problem(_at("capabilities", "add"), "a setuid Apptainer adds only what is granted; name the groups:")


def _directives(containers: Containers) -> Iterator[Problem]:
    """Apptainer ignores a directive that it does not know, and refuses to run on a bad value."""
    switches, others = ([name.strip() for name in text.split(",")] for text in (_SWITCHES, _OTHERS))
    for name, value in containers.apptainer.items():
        path = _at("apptainer", name)
        if name in switches and value not in ("yes", "no"):
            yield Problem(path, f"{value[:80]!r} is not allowed; Apptainer takes exactly yes or no")
        elif name not in switches and name not in others:
            advice = suggestion(name, (*switches, *others), "it is written as it stands")
            yield Problem(path, f"Apptainer 1.4 has no such directive; {advice}", "warning")


def _built_image(cluster: Cluster, image: Image, path: KeyPath) -> Iterator[Problem]:
    containers = containers_of(cluster)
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
