"""A stand-in server takes the place of Azure. It is imported only for a file that uses Azure."""

from muster.lab.rehearsal import Rehearsal
from muster.site.model import Cluster


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    if cluster.config.azure is None:
        return cluster
    from muster.lab.azure.cloud import AzureStandIn
    from muster.lab.azure.rehearsal import redirected
    from muster.lab.standin.launch import in_lab

    secret = rehearsal.secret_file("azure-secret")
    control = in_lab(rehearsal.lab, "azure", AzureStandIn, {"secret": secret.read_text()})
    return redirected(cluster, control, secret)
