"""Container images that the controller builds. From there they are placed like those that it pulls."""

import re
from collections.abc import Iterator, Mapping, Sequence

from muster.config.sections.containers import ContainerImage
from muster.config.sections.images import Image
from muster.images import sif
from muster.images.fingerprint import difference
from muster.plan import operations
from muster.plan.container_images import Version
from muster.plan.image_rollout import TAGS, is_requested
from muster.plan.model import OnController, Phase, Step, Work
from muster.plan.situation import Situation
from muster.render.apptainer_install import installation
from muster.site.images import container_images
from muster.site.model import Cluster

_QUERY = "built images"


def _folder(cluster: Cluster) -> str:
    assert cluster.config.containers
    return f"{cluster.config.containers.image_dir}/.versions"


def queries(cluster: Cluster) -> Mapping[str, Sequence[str]]:
    return {_QUERY: ("ls", "-t", _folder(cluster))} if container_images(cluster) else {}


def _current(situation: Situation, image: Image) -> str:
    """The newest version that matches the file, else the newest of all. Empty if there is none."""
    answer = situation.answers.get(_QUERY)
    built: list[str] = re.findall(rf"^{re.escape(image.name)}@([\w-]+)\.sif$", answer.output if answer else "", re.M)
    wanted = sif.identity(situation.cluster, image)
    return next(iter([one for one in built if one.startswith(wanted)] or built), "")


def built_versions(situation: Situation) -> list[Version]:
    found = ((image.name, _current(situation, image)) for image in container_images(situation.cluster))
    return [
        Version(ContainerImage.model_construct(name=name, source=f"built://{name}"), version)
        for name, version in found
        if version
    ]


def builds(situation: Situation) -> Iterator[Work]:
    cluster, containers = situation.cluster, situation.cluster.config.containers
    host = next((hosts.host for hosts in situation.host_classes if hosts.host.name == cluster.controller), None)
    if containers is None or host is None:
        return
    for image in container_images(cluster):
        current, wanted = _current(situation, image), sif.identity(cluster, image)
        if not current.startswith(wanted):
            reason = difference(*map(sif.as_fingerprint, (current, wanted))) if current else "it has no version yet"
        elif is_requested(situation, image.name):
            reason = "--rebuild asks for it"
        else:
            continue
        target = f"{_folder(cluster)}/{image.name}@{wanted}-{situation.options.run_id[:6]}.sif"
        program = installation(host, containers.install).program
        script = sif.build_script(cluster, image, program, target, situation.options.lab)
        build = operations.run_long(script, f"build the image {image.name}", image.timeout)
        yield Work(Phase.IMAGES, (Step("build-image", image.name, reason),), (OnController((build,)),), TAGS)
