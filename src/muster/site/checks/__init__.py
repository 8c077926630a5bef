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
)
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion


def check_cluster(cluster: Cluster, version: SlurmVersion | None) -> Iterator[Problem]:
    yield from slurm_options.check(cluster, version)
    for subject in (names, gpu, jobs, containers, accounting, cloud, cyclecloud, azure, images, monitoring, storage):
        yield from subject.check(cluster)
