"""Where a GPU job that names no queue goes, and how many CPUs it gets. The Lua scripts act on this."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from muster.render.facts import Facts, computed_once
from muster.render.nodes import node_definitions
from muster.render.queues import default_queue, distinct_definitions
from muster.site.model import Cluster
from muster.slurm.model import NodeDefinition
from muster.slurm.shape import layout, resources
from muster.subjects.gpu.config import gpu_policy, routes_jobs
from muster.subjects.jobs import job_options


class CpuFit(NamedTuple):
    per_gpu: int
    threads: int


class Routing(NamedTuple):
    default: str | None
    offers: Mapping[str, list[str]]
    """What each GPU queue has, such as gpu, gpu:a100 and shard. The best queue comes first."""
    fits: Mapping[str, CpuFit]
    """The queues in which default CPUs, rounded up to whole cores, would leave some GPUs without any."""


def _offers(nodes: Iterable[NodeDefinition]) -> list[str]:
    offered: set[str] = set()
    for node in nodes:
        for entry in resources(node):
            name, with_type = entry.partition(":")[0], entry.rpartition(":")[0]
            if name in ("gpu", "shard"):
                offered |= {name, with_type}
    return sorted(offered)


def _gpu_count(node: NodeDefinition) -> int:
    counts = (entry.rpartition(":")[2] for entry in resources(node) if entry.startswith("gpu:"))
    return sum(int(count) for count in counts if count.isdigit())


def _fit(cpus_per_gpu: int, nodes: Iterable[NodeDefinition]) -> CpuFit | None:
    for node in nodes:
        gpus, shape = _gpu_count(node), layout(node)
        threads = shape.cpus // (shape.sockets * shape.cores_per_socket)
        if 1 < threads < cpus_per_gpu:
            rounded_up = cpus_per_gpu + -cpus_per_gpu % threads
            if gpus * cpus_per_gpu <= shape.cpus < gpus * rounded_up:
                return CpuFit(cpus_per_gpu, threads)
    return None


@computed_once
def routing(cluster: Cluster, facts: Facts) -> Routing:
    default = default_queue(cluster, facts)
    if not routes_jobs(cluster):
        return Routing(default, {}, {})
    nodes = node_definitions(cluster, facts)
    chosen, preemptible = gpu_policy(cluster).default_queue, job_options.grace_times(cluster)
    offers, fits = {}, {}
    for queue in sorted(cluster.queues, key=lambda queue: (queue.name != chosen, queue.name in preemptible)):
        definitions = distinct_definitions(queue.nodes, nodes)
        if not (offered := _offers(definitions)):
            continue
        offers[queue.name] = offered
        if fit := _fit(job_options.effective(cluster, queue).cpus_per_gpu or 0, definitions):
            fits[queue.name] = fit
    # Where the default queue has GPUs, no job needs sending elsewhere.
    return Routing(default, {} if default in offers else offers, fits)
