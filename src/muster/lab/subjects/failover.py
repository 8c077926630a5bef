"""A folder that all lab hosts have stands in for the file server on which two controllers keep their state."""

import os
from collections.abc import Mapping
from dataclasses import replace

from muster.lab.disk import SHARED
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.site.model import Cluster
from muster.slurm.options import canonical

_KEY = "StateSaveLocation"


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    folder = f"slurmctld-{cluster.name}"
    # A pair that has become one controller keeps its state where it is.
    if len(cluster.config.controller) == 1 and not os.path.isdir(lab.state_dir / "shared" / folder):
        return cluster
    slurm = {name: value for name, value in cluster.config.slurm.items() if canonical("slurm", name) != _KEY}
    slurm[_KEY] = f"/{SHARED}/{folder}"
    return replace(cluster, config=cluster.config.model_copy(update={"slurm": slurm}))
