"""How a cluster reaches Azure, and what its queues ask for there."""

from dataclasses import asdict

from muster.clouds.azure.config import Azure, Credential, azure_of, azure_options
from muster.clouds.azure.names import Json, Place
from muster.clouds.pool import Connection
from muster.config.secrets import Secret
from muster.platforms.debian import DEBIAN_13
from muster.render.facts import Facts
from muster.site.model import Cluster, Queue
from muster.slurm.version import SlurmVersion
from muster.subjects.images.config import image_key

_SECRET = "azure-client-secret"


def section(cluster: Cluster) -> Azure:
    azure = azure_of(cluster)
    assert azure
    return azure


def place_of(cluster: Cluster) -> Place:
    azure = section(cluster)
    return Place(azure.subscription, azure.resource_group, azure.region, cluster.name)


def azure_queues(cluster: Cluster) -> tuple[Queue, ...]:
    return tuple(queue for queue in cluster.cloud_queues if queue.config.backend == "azure")


def subnet_id(cluster: Cluster, queue: Queue | None = None) -> str:
    place = place_of(cluster)
    named = (azure_options(queue).subnet if queue else None) or section(cluster).subnet
    return place.subnet_id(named or f"{place.group}/{place.name('network')}/cluster")


def debian_image(release: int, arch: str) -> str:
    return f"Debian:debian-{release}:{release}-{'gen2' if arch == 'x86_64' else 'arm64'}:latest"


def stock_image(controller: SlurmVersion, arch: str) -> str:
    """For a queue with no image: the newest Debian whose Slurm is not newer than the controller's."""
    return debian_image(13 if controller >= DEBIAN_13.slurm else 12, arch)


def settings(cluster: Cluster, credential: Credential, secret: str, lab: bool) -> Json:
    azure = section(cluster)
    return {
        "place": asdict(place_of(cluster)),
        "endpoint": azure.endpoint.rstrip("/"),
        "authority": azure.authority.rstrip("/"),
        "credential": credential.model_dump(exclude={"secret"}) | {"secret": secret},
        "proxies": not lab,
    }


def secrets(cluster: Cluster) -> dict[str, Secret]:
    azure = azure_of(cluster)
    secret = azure and azure.on_controller.secret
    return {_SECRET: secret} if secret else {}


def connection(cluster: Cluster, facts: Facts) -> Connection:
    azure = section(cluster)
    files = {"ca_file": cluster.assets[azure.ca_file]} if azure.ca_file else {}
    return Connection(settings(cluster, azure.on_controller, facts.secret(_SECRET).decode(), facts.lab), files)


def pool_options(cluster: Cluster, queue: Queue, facts: Facts) -> Json:
    assert queue.vm_size
    own = azure_options(queue)
    options = {
        "subnet": subnet_id(cluster, queue),
        "accelerated_networking": own.accelerated_networking,
        "plan": own.image_plan and own.image_plan.model_dump(),
        "tags": section(cluster).tags | own.tags,
    }
    return options if image_key(queue) else options | {"image": stock_image(facts.version, queue.vm_size.arch)}
