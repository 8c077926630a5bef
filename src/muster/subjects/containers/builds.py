"""Container images that the controller builds. From there they are placed like those that it pulls."""

import re
from collections.abc import Iterator, Mapping, Sequence

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import OnController, Phase, Step, Work
from muster.site.model import Cluster
from muster.subjects.containers import sif
from muster.subjects.containers.config import ContainerImage, container_images, containers_of
from muster.subjects.containers.install import installation
from muster.subjects.containers.versions import Version
from muster.subjects.images.config import Image
from muster.subjects.images.fingerprint import difference
from muster.subjects.images.plan.rollout import TAGS, is_requested

_QUERY = "built images"


def _folder(cluster: Cluster) -> str:
    containers = containers_of(cluster)
    assert containers
    return f"{containers.image_dir}/.versions"


def queries(cluster: Cluster) -> Mapping[str, Sequence[str]]:
    return {_QUERY: ("ls", "-t", _folder(cluster))} if container_images(cluster) else {}


def _current(context: PlanContext, image: Image) -> str:
    """The newest version that matches the file, else the newest of all. Empty if there is none."""
    answer = context.answers.get(_QUERY)
    built: list[str] = re.findall(rf"^{re.escape(image.name)}@([\w-]+)\.sif$", answer.output if answer else "", re.M)
    wanted = sif.identity(context.cluster, image)
    return next(iter([one for one in built if one.startswith(wanted)] or built), "")


def built_versions(context: PlanContext) -> list[Version]:
    found = ((image.name, _current(context, image)) for image in container_images(context.cluster))
    return [
        Version(ContainerImage.model_construct(name=name, source=f"built://{name}"), version)
        for name, version in found
        if version
    ]


def builds(context: PlanContext) -> Iterator[Work]:
    cluster, containers = context.cluster, containers_of(context.cluster)
    host = next((hosts.host for hosts in context.host_classes if hosts.host.name == cluster.controller), None)
    if containers is None or host is None:
        return
    for image in container_images(cluster):
        current, wanted = _current(context, image), sif.identity(cluster, image)
        if not current.startswith(wanted):
            reason = difference(*map(sif.as_fingerprint, (current, wanted))) if current else "it has no version yet"
        elif is_requested(context, image.name):
            reason = "--rebuild asks for it"
        else:
            continue
        target = f"{_folder(cluster)}/{image.name}@{wanted}-{context.options.run_id[:6]}.sif"
        program = installation(host, containers.install).program
        script = sif.build_script(cluster, image, program, target, context.options.lab)
        build = operations.run_long(script, f"build the image {image.name}", image.timeout)
        yield Work(Phase.IMAGES, (Step("build-image", image.name, reason),), (OnController((build,)),), TAGS)
