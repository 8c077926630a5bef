"""What follows for a queue from its nodes' definitions."""

from collections.abc import Iterable, Mapping

from muster.render.facts import Facts
from muster.render.nodes import node_definitions
from muster.site.model import Cluster
from muster.slurm.model import NodeDefinition
from muster.slurm.shape import resources


def distinct_definitions(names: Iterable[str], nodes: Mapping[str, NodeDefinition]) -> list[NodeDefinition]:
    return list({id(nodes[name]): nodes[name] for name in names if name in nodes}.values())


def _has_gpus(definition: NodeDefinition) -> bool:
    return any(entry.partition(":")[0] == "gpu" for entry in resources(definition))


def default_queue(cluster: Cluster, facts: Facts) -> str | None:
    """The marked one, else the first that has nodes but no GPUs."""
    marked = next((queue.name for queue in cluster.queues if queue.config.default), None)
    if marked or cluster.config.defaults == "slurm":
        return marked
    nodes = node_definitions(cluster, facts)
    usable = [queue for queue in cluster.queues if queue.nodes or queue.config.node_sets] or cluster.queues
    no_gpus = (queue for queue in usable if not any(map(_has_gpus, distinct_definitions(queue.nodes, nodes))))
    return next(no_gpus, usable[0]).name
