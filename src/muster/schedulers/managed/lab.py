"""A folder that all lab hosts have stands in for the file server on which two controllers keep their state."""

import os

from muster.lab.disk import SHARED
from muster.lab.rehearsal import Rehearsal
from muster.site.model import Cluster, with_config
from muster.slurm.options import canonical

_KEY = "StateSaveLocation"


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    folder = f"slurmctld-{cluster.name}"
    # A pair that has become one controller keeps its state where it is.
    if len(cluster.config.controller) == 1 and not os.path.isdir(rehearsal.lab.shared_dir / folder):
        return cluster
    slurm = {name: value for name, value in cluster.config.slurm.items() if canonical("slurm", name) != _KEY}
    slurm[_KEY] = f"/{SHARED}/{folder}"
    return with_config(cluster, slurm=slurm)
