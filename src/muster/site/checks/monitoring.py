"""The health check, the exporters and slurmrestd."""

from collections.abc import Iterator

from muster.config.problems import KeyPath, Problem, format_path
from muster.site.checks.common import check_scripts
from muster.site.job_options import passed_through
from muster.site.model import Cluster
from muster.slurm.hostlist import fold

_TAKEN_PORTS = {6817: "slurmctld", 6818: "slurmd", 6819: "slurmdbd", 9100: "the node exporter"}


def check(cluster: Cluster) -> Iterator[Problem]:
    config = cluster.config
    for key in ("health", "monitoring", "rest"):
        if getattr(config, key) and cluster.has_own_scheduler:
            yield Problem((key,), "needs Muster's own Slurm; with scheduler: existing, Muster installs nothing")
    yield from (*_health(cluster), *_prometheus(cluster), *_rest(cluster), *_ports(cluster))


def _health(cluster: Cluster) -> Iterator[Problem]:
    if not (health := cluster.config.health):
        return
    for key, _ in passed_through(cluster, "HealthCheckProgram"):
        yield Problem(("slurm", key), "would replace the check that health: asks for; name it under health.scripts")
    if unknown := [name for name in health.infiniband_nodes if name not in cluster.nodes]:
        yield Problem(("health", "infiniband_nodes"), f"{fold(unknown)} is no node of this cluster; remove it here")
    yield from check_scripts(cluster, health.scripts, ("health", "scripts"))


def _prometheus(cluster: Cluster) -> Iterator[Problem]:
    server = cluster.config.monitoring and cluster.config.monitoring.prometheus
    if server and server.host and server.host not in cluster.hosts:
        message = f"{server.host} is no host of this cluster; name one, or leave prometheus out and use your own server"
        yield Problem(("monitoring", "prometheus", "host"), message)


def _rest(cluster: Cluster) -> Iterator[Problem]:
    if not (rest := cluster.config.rest):
        return
    for key, value in passed_through(cluster, "AuthAltParameters"):
        if "jwt_key" in value.lower():
            yield Problem(("slurm", key), "rest: makes and names its own jwt_key; remove this one")
    if rest.tls and b"BEGIN CERTIFICATE" not in cluster.assets.get(rest.tls.certificate, b"BEGIN CERTIFICATE"):
        yield Problem(("rest", "tls", "certificate"), "holds no certificate in PEM; convert it with openssl x509")


def _ports(cluster: Cluster) -> Iterator[Problem]:
    monitoring, rest = cluster.config.monitoring, cluster.config.rest
    ports: dict[KeyPath, int] = {}
    if monitoring:
        ports["monitoring", "queue_metrics_port"] = monitoring.queue_metrics_port
        if monitoring.prometheus:
            ports["monitoring", "prometheus", "port"] = monitoring.prometheus.port
    if rest:
        ports["rest", "port"] = rest.port
        if rest.tls:
            ports["rest", "tls", "port"] = rest.tls.port
    taken = dict(_TAKEN_PORTS)
    for path, port in ports.items():
        if port in taken:
            yield Problem(path, f"{port} is taken by {taken[port]}; choose another port")
        taken[port] = format_path(path)
