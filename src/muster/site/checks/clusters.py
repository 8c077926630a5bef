"""What two clusters must not share."""

from collections.abc import Hashable, Iterator, Sequence

from muster.config.problems import KeyPath, Problem
from muster.site.model import Cluster
from muster.subject import Claim


def check_site(clusters: Sequence[tuple[KeyPath, Cluster]]) -> Iterator[Problem]:
    if len(clusters) < 2:
        return
    owners: dict[tuple[str, Hashable], KeyPath] = {}
    for prefix, cluster in clusters:
        reported = set()
        for kind, value, path in _claims(cluster):
            owner = owners.setdefault((kind, value), prefix + path)
            if owner != prefix + path and kind not in reported:
                reported.add(kind)
                yield Problem(prefix + path, f"two clusters have {kind} {value}; give each its own", see_also=owner)


def _claims(cluster: Cluster) -> Iterator[Claim]:
    yield Claim("the name", cluster.name, ("name",))
    for subject in cluster.registry.subjects:
        yield from subject.claims(cluster)
    for host in cluster.hosts:
        yield Claim("the host", host, ("name",))
