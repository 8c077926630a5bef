"""Prometheus has a host to run on."""

from collections.abc import Iterator

from muster.config.problems import Problem
from muster.site.model import Cluster
from muster.subjects.monitoring.config import prometheus_of


def check(cluster: Cluster) -> Iterator[Problem]:
    server = prometheus_of(cluster)
    if server and server.host and server.host not in cluster.hosts:
        message = f"{server.host} is no host of this cluster; name one, or leave prometheus out and use your own server"
        yield Problem(("monitoring", "prometheus", "host"), message)
