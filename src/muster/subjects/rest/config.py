"""`rest:`."""

from typing import Annotated

from muster.config.secrets import Secret
from muster.config.types import (
    Address,
    Keys,
    LocalPath,
    Mark,
    OnOrOff,
    Section,
    UnprivilegedPort,
)
from muster.site.model import Cluster


class RestTls(Section):
    certificate: LocalPath
    """A PEM file with the certificate and its chain."""
    key: Secret
    """Its private key, in PEM and without a passphrase."""
    listen: Address = "0.0.0.0"
    port: UnprivilegedPort = 6821


class Rest(Section):
    """slurmrestd on the controllers, for holders of a token from `scontrol token`."""

    port: UnprivilegedPort = 6820
    """On loopback."""
    tls: RestTls | None = None
    """Also serve other machines, over TLS."""


class RestKeys(Keys):
    rest: Annotated[Rest | None, OnOrOff, Mark.REFUSED_IF_EXTERNAL] = None


def rest_of(cluster: Cluster) -> Rest | None:
    return RestKeys.of(cluster.config).rest
