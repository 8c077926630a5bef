from collections.abc import Mapping

from muster.errors import InputError
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.site.model import Cluster


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    if cluster.config.cyclecloud is None:
        if "cyclecloud_status" in settings and cluster.main is None:
            raise InputError("--cyclecloud-status needs a cyclecloud: section in the file; add one")
        return cluster
    from muster.lab.cyclecloud.rehearsal import rehearsed

    return rehearsed(lab, cluster, settings, progress)
