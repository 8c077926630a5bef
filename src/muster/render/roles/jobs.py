"""Defaults and rules for jobs."""

from muster.render.facts import Facts
from muster.render.role import Role
from muster.site.model import Cluster, Queue
from muster.slurm.model import Settings


def _partition_options(cluster: Cluster, queue: Queue, facts: Facts) -> Settings:
    cpus = queue.config.cpus_per_gpu or cluster.config.cpus_per_gpu
    return {"DefCpuPerGPU": str(cpus)} if cpus else {}


ROLE = Role("jobs", lambda host: None, partition_options=_partition_options)
