"""Point a cluster at a stand-in."""

from dataclasses import asdict, replace
from pathlib import Path

from muster.config.secrets import Secret
from muster.config.sections.azure import Credential
from muster.lab.azure.access import ADMIN, TENANT, identity_of
from muster.lab.rehearsal import with_config
from muster.lab.standin.control import Control
from muster.render.azure import azure_queues, place_of, section
from muster.render.azure.machines import named_subnets
from muster.render.azure.names import Json
from muster.site.model import Cluster
from muster.site.vm_sizes import known_sizes


def redirected(cluster: Cluster, control: Control, secret_file: Path) -> Cluster:
    """Replaces every real address and credential, and gives the stand-in what the file expects to find in Azure."""
    azure, place = section(cluster), place_of(cluster)
    sizes = [
        asdict(replace(size, family="labFamily"))
        for queue in azure_queues(cluster)
        if (size := queue.vm_size) and size.name.lower() not in known_sizes()
    ]
    control.command("provide", resources=_existing(cluster), sizes=sizes)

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
