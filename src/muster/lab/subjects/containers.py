from collections.abc import Mapping

from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.site.model import Cluster


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    return cluster
