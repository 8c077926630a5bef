"""What two clusters must not share."""

from collections.abc import Iterator, Sequence

from muster.config.problems import KeyPath, Problem
from muster.site.model import Cluster


def check_site(clusters: Sequence[tuple[KeyPath, Cluster]]) -> Iterator[Problem]:
    if len(clusters) < 2:
        return
    owners: dict[tuple[str, str], KeyPath] = {}
    for prefix, cluster in clusters:
        reported = set()
        for kind, value, path in _claims(cluster):
            owner = owners.setdefault((kind, value), prefix + path)
            if owner != prefix + path and kind not in reported:
                reported.add(kind)
                yield Problem(prefix + path, f"two clusters have {kind} {value}; give each its own", see_also=owner)


def _claims(cluster: Cluster) -> Iterator[tuple[str, str, KeyPath]]:
    """The kind of each thing that it takes for itself, the thing, and the key to point at."""
    yield "the name", cluster.name, ("name",)
    cyclecloud = cluster.config.cyclecloud
    if cyclecloud and any(queue.config.backend == "cyclecloud" for queue in cluster.queues):
        name = (cyclecloud.cluster or cluster.name).lower()
        yield "the CycleCloud cluster", f"{name} at {cyclecloud.url.rstrip('/').lower()}", ("cyclecloud", "cluster")
    for host in cluster.hosts:
        yield "the host", host, ("name",)
