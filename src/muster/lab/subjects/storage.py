"""Lab hosts have no NFS and no way out, so each share gives way to a folder that they all have."""

import posixpath

from muster.config.sections.storage import Storage
from muster.lab.disk import SHARED
from muster.lab.rehearsal import Rehearsal, with_config
from muster.render.shares import BIND
from muster.site.model import Cluster


def _stand_in(share: Storage) -> Storage:
    folder = posixpath.normpath(f"/{SHARED}/storage/{share.server}/{share.folder}")
    return share.model_copy(update={"type": BIND, "export": folder})


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    if not cluster.config.storage:
        return cluster
    storage = tuple(map(_stand_in, cluster.config.storage))
    return with_config(cluster, storage=storage)
