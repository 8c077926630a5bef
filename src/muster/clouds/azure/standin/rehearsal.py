"""Point a cluster at a stand-in."""

from dataclasses import asdict, replace
from pathlib import Path

from muster.clouds.azure.config import Credential
from muster.clouds.azure.images.names import region_of
from muster.clouds.azure.machines import named_subnets
from muster.clouds.azure.names import Json
from muster.clouds.azure.settings import azure_queues, place_of, section
from muster.clouds.azure.standin.access import ADMIN, TENANT, identity_of
from muster.clouds.vm_sizes import known_sizes
from muster.config.secrets import Secret
from muster.lab.standin.control import Control
from muster.site.model import Cluster, with_config
from muster.subjects.images.declared import LATEST, InGallery, declared_image
from muster.subjects.images.survey import gallery_queues

_FIRST = "1.0.0"


def redirected(cluster: Cluster, control: Control, secret_file: Path) -> Cluster:
    """Replaces every real address and credential, and gives the stand-in what the file expects to find in Azure."""
    azure, place = section(cluster), place_of(cluster)
    sizes = [
        asdict(replace(size, family="labFamily"))
        for queue in azure_queues(cluster)
        if (size := queue.vm_size) and size.name.lower() not in known_sizes()
    ]
    control.command("provide", resources=_existing(cluster), sizes=sizes)
    if versions := _existing_versions(cluster):
        control.command("provide", resources=versions)

    def principal(client: str) -> Credential:
        return Credential(
            kind="service_principal",
            tenant=TENANT,
            client_id=client,
            secret=Secret.model_validate({"file": str(secret_file)}),
        )

    has_role = azure.bootstrap and azure.bootstrap.identity
    changes = {
        "endpoint": control.url,
        "authority": control.url,
        "ca_file": str(control.ca),
        "credential": principal(ADMIN),
        "controller_credential": principal(identity_of(place.name(cluster.controller)) if has_role else ADMIN),
    }
    cluster = with_config(cluster, azure=azure.model_copy(update=changes))
    return replace(cluster, assets={**cluster.assets, str(control.ca): control.ca.read_bytes()})


def _existing(cluster: Cluster) -> dict[str, Json]:
    place = place_of(cluster)
    located = {"location": place.region}
    resources: dict[str, Json] = {} if section(cluster).bootstrap else {place.id: located}
    for subnet in named_subnets(cluster):
        group, network = subnet.partition("/providers/")[0], subnet.rpartition("/subnets/")[0]
        resources |= {group: located, network: located, subnet: {"properties": {"addressPrefix": "198.18.0.0/16"}}}
    return resources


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
