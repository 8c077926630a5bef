"""Lab hosts have no NFS and no way out, so each share gives way to a folder that they all have."""

import posixpath

from muster.lab.disk import SHARED
from muster.lab.rehearsal import Rehearsal
from muster.site.model import Cluster, with_config
from muster.subjects.storage.config import Storage, storage_of
from muster.subjects.storage.shares import BIND


def _stand_in(share: Storage) -> Storage:
    folder = posixpath.normpath(f"/{SHARED}/storage/{share.server}/{share.folder}")
    return share.model_copy(update={"type": BIND, "export": folder})


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    if not storage_of(cluster):
        return cluster
    storage = tuple(map(_stand_in, storage_of(cluster)))
    return with_config(cluster, storage=storage)
