"""Which version of each named image the site must have."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from muster.plan.context import PlanContext
from muster.plan.observed import Answer
from muster.site.model import Cluster
from muster.subjects.containers.config import ContainerImage, Containers, containers_of
from muster.subjects.containers.install import local_digest
from muster.subjects.containers.resources import IMAGE_HELPER

_SHORT = 12
_REFUSED = re.compile(
    r"authentication|unauthorized|denied|unknown|not found|invalid username|x509|HTTPS client", re.IGNORECASE
)
_NOT_INSTALLED = 127
_UNASKED = Answer(_NOT_INSTALLED, "", "")


@dataclass(frozen=True)
class Version:
    image: ContainerImage
    id: str
    """The start of its digest, then the run's id if it was pulled on request."""
    digest: str = ""
    """Empty while the registry does not answer."""


@dataclass
class Versions:
    known: list[Version] = field(default_factory=list)
    unknown: list[ContainerImage] = field(default_factory=list)
    """Their registry cannot be asked until the controller is set up."""
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def local_files(cluster: Cluster) -> list[str]:
    containers = containers_of(cluster)
    images = [image.source for image in containers.images if image.is_local] if containers else []
    return [*images, containers.install.file] if containers and containers.install.file else images


def protocol(containers: Containers, image: ContainerImage) -> str:
    host = image.source.removeprefix("docker://").partition("/")[0].lower()
    return "http" if any(registry.insecure and registry.host == host for registry in containers.registries) else "https"


def pinned(version: Version) -> str:
    """So that the tag cannot move between the look and the pull."""
    repository = re.sub(r"(@sha256)?:[^/:]+$", "", version.image.source)
    return f"{repository}@sha256:{version.digest}" if version.digest else version.image.source


def queries(cluster: Cluster) -> dict[str, Sequence[str]]:
    containers = containers_of(cluster)
    if containers is None:
        return {}
    asked: dict[str, Sequence[str]] = {}
    for image in containers.images:
        if not image.is_local:
            link = f"{containers.image_dir}/{image.name}.sif"
            asked[f"image {image.name}"] = "readlink", "--canonicalize-existing", link
            if "@" not in image.source:
                asked[f"digest {image.name}"] = IMAGE_HELPER, "digest", image.source, protocol(containers, image)
    return asked


def _present(image: ContainerImage, answers: Mapping[str, Answer]) -> str:
    found = re.search(r"@([\w-]+)\.sif$", answers.get(f"image {image.name}", _UNASKED).output.strip())
    return found[1] if found else ""


def _cause(answer: Answer) -> str:
    said = answer.error.strip().splitlines()[-1:] or ["no answer"]
    return said[0].partition('msg="')[2].removesuffix('"').replace('\\"', "") or said[0]


def versions(context: PlanContext, containers: Containers) -> Versions:
    answers, requested = context.answers, context.options.names("pull")
    again = "-" + re.sub(r"\W", "", context.options.run_id)[:6]
    found = Versions()
    for image in containers.images:
        if image.is_local:
            found.known.append(Version(image, local_digest(context.facts, image.source)[:_SHORT]))
            continue
        present = _present(image, answers)
        pin = image.source.partition("@sha256:")[2]
        answer = Answer(0, pin, "") if pin else answers.get(f"digest {image.name}", _UNASKED)
        if not answer.status:
            digest = answer.output.strip()
            usual = present if present.startswith(digest[:_SHORT]) else digest[:_SHORT]
            wanted = digest[:_SHORT] + again if {image.name, "all"}.intersection(requested) else usual
            found.known.append(Version(image, wanted, digest))
            continue
        if present:
            found.known.append(Version(image, present))
        if answer.status == _NOT_INSTALLED:
            found.unknown.append(image)
        elif present and not _REFUSED.search(answer.error):
            found.notes.append(
                f"the image {image.name} stays as it is, as its registry does not answer: {_cause(answer)}"
            )
        else:
            found.faults.append(f"cannot look up the image {image.name}: {_cause(answer)}")
    return found
