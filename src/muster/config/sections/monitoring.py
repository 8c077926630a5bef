"""`monitoring:` and `rest:`."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from muster.config.secrets import Secret
from muster.config.types import Duration, LocalPath, Name, OnOrOff, Section, is_ip


def _address(text: str) -> str:
    if not is_ip(text) or "%" in text:
        raise ValueError(f"{text[:80]!r} is not an IP address; write 127.0.0.1, or 0.0.0.0 for every interface")
    return text


Address = Annotated[str, AfterValidator(_address)]
UnprivilegedPort = Annotated[int, Field(ge=1024, le=65535)]


class Prometheus(Section):
    """A Prometheus server that scrapes this cluster."""

    host: Name | None = None
    """One of the cluster's hosts. Default: the controller."""
    listen: Address = "127.0.0.1"
    """It asks for no password, so by default only its own host can query it."""
    port: UnprivilegedPort = 9090
    interval: Duration = 30
    """How often it scrapes."""
    retention: Duration = 15 * 86400
    """How long it keeps samples."""

    @field_validator("interval", "retention")
    @classmethod
    def _finite(cls, seconds: int) -> int:
        if seconds < 1:
            raise ValueError("must be 1s or more; write a time such as 30s or 15d")
        return seconds


class Monitoring(Section):
    node_exporter: bool = True
    """Prometheus's node exporter on every host, on port 9100."""
    queue_metrics: bool = True
    """Each queue's nodes, CPUs, GPUs and jobs, served by the controllers."""
    queue_metrics_port: UnprivilegedPort = 9341
    prometheus: Annotated[Prometheus | None, OnOrOff] = None
    """`true` runs a server on the controller. Without it, point your own at the exporters."""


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
