"""A stand-in server takes the place of CycleCloud. It is imported only for a file that uses CycleCloud."""

from muster.clouds.cyclecloud.config import cyclecloud_of
from muster.errors import InputError
from muster.lab.rehearsal import Rehearsal
from muster.site.model import Cluster


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    if cyclecloud_of(cluster) is None:
        if rehearsal.options.get("cyclecloud_status") and cluster.main is None:
            raise InputError("--cyclecloud-status needs a cyclecloud: section in the file; add one")
        return cluster
    from muster.clouds.cyclecloud.standin.rehearsal import rehearsed

    return rehearsed(rehearsal, cluster)
