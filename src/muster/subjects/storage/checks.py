"""`storage:`."""

from collections.abc import Iterator

from muster.config.problems import Problem
from muster.site.model import Cluster
from muster.subjects.storage.config import Storage, storage_of

_OF_EXPORTS = ("clients", "root_squash", "mode")


def check(cluster: Cluster) -> Iterator[Problem]:
    shares = storage_of(cluster)
    for index, share in enumerate(shares):
        if any(other.path == share.path for other in shares[:index]):
            yield Problem(("storage", index, "path"), f"{share.path} has a share already; choose another path")
        elif share.server in cluster.hosts and any(
            (other.server, other.folder) == (share.server, share.folder) for other in shares[:index]
        ):
            yield Problem(("storage", index), f"{share.server} exports {share.folder} already; keep one of the two")
        if not cluster.main:
            yield from _server(cluster, index, share)


def _server(cluster: Cluster, index: int, share: Storage) -> Iterator[Problem]:
    at = ("storage", index, "server")
    if share.server in cluster.cloud_nodes:
        yield Problem(at, f"{share.server} is a cloud node, which is deleted when idle; name a host that stays")
    elif share.is_nfs and share.server in cluster.hosts:
        if share.folder == "/":
            yield Problem(("storage", index, "export"), "would export the whole host; name a folder")
    else:
        for key in sorted(share.model_fields_set.intersection(_OF_EXPORTS)):
            message = f"has no effect, as Muster does not set up {share.server}; set it on that server"
            yield Problem(("storage", index, key), message, "warning")
