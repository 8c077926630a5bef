import secrets
from collections.abc import Mapping

from muster.lab import machine
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.site.model import Cluster


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    if cluster.config.azure is None:
        return cluster
    from muster.lab.azure.cloud import AzureStandIn
    from muster.lab.azure.rehearsal import redirected
    from muster.lab.standin.launch import in_lab

    # Anybody who may use the lab must be able to read it; the lab's folder keeps the others out.
    secret = lab.state_dir / "azure-secret"
    if not secret.exists():
        machine.write_file(secret, secrets.token_hex())
    return redirected(cluster, in_lab(lab, "azure", AzureStandIn, {"secret": secret.read_text()}), secret)
