"""`rest:` has its own key, and a certificate."""

from collections.abc import Iterator

from muster.config.problems import Problem
from muster.site.model import Cluster
from muster.site.slurm_options import passed_through
from muster.subjects.rest.config import rest_of


def check(cluster: Cluster) -> Iterator[Problem]:
    if not (rest := rest_of(cluster)):
        return
    for key, value in passed_through(cluster, "AuthAltParameters"):
        if "jwt_key" in value.lower():
            yield Problem(("slurm", key), "rest: makes and names its own jwt_key; remove this one")
    if rest.tls and b"BEGIN CERTIFICATE" not in cluster.assets.get(rest.tls.certificate, b"BEGIN CERTIFICATE"):
        yield Problem(("rest", "tls", "certificate"), "holds no certificate in PEM; convert it with openssl x509")
