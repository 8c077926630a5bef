"""Checks of meaning, one file per subject. Each module's `check` yields problems with paths inside the cluster."""

from collections.abc import Iterator

from muster.config.problems import Problem
from muster.site.checks import (
    accounting,
    azure,
    cloud,
    containers,
    cyclecloud,
    gpu,
    images,
    jobs,
    monitoring,
    names,
    slurm_options,
    storage,
    topology,
)
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion

_SUBJECTS = (topology, names, gpu, jobs, containers, cloud, cyclecloud, azure, images, monitoring, storage)


def check_cluster(cluster: Cluster, version: SlurmVersion | None) -> Iterator[Problem]:
    """`version` is the Slurm that the cluster runs, where that is known."""
    version = version or cluster.config.packages.slurm.version
    yield from slurm_options.check(cluster, version)
    yield from accounting.check(cluster, version)
    for subject in _SUBJECTS:
        yield from subject.check(cluster)
