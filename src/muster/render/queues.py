"""What follows for a queue from its nodes' definitions."""

from collections.abc import Iterable, Mapping

from muster.render.facts import Facts, computed_once
from muster.render.nodes import node_definitions
from muster.site.model import Cluster
from muster.slurm.model import NodeDefinition
from muster.slurm.shape import resources


def distinct_definitions(names: Iterable[str], nodes: Mapping[str, NodeDefinition]) -> list[NodeDefinition]:
    return list({id(nodes[name]): nodes[name] for name in names if name in nodes}.values())


@computed_once
def unseen_nodes(cluster: Cluster, facts: Facts) -> frozenset[str]:
    """Hosts that have never answered, and so must not change their queues' defaults. Offline there are none."""
    if not (facts.hardware or facts.running):
        return frozenset()
    return frozenset(name for name in cluster.hosts if name in cluster.nodes and name not in facts.hardware)


def _has_gpus(definition: NodeDefinition) -> bool:
    return any(entry.partition(":")[0] == "gpu" for entry in resources(definition))


def default_queue(cluster: Cluster, facts: Facts) -> str | None:
    """The marked one, else the first that has nodes but no GPUs."""
    marked = next((queue.name for queue in cluster.queues if queue.config.default), None)
    if marked or cluster.config.defaults == "slurm":
        return marked
    nodes = node_definitions(cluster, facts)
    usable = [queue for queue in cluster.queues if queue.nodes or queue.config.node_sets] or cluster.queues
    if unseen := unseen_nodes(cluster, facts):
        serving = {name for name, queue in facts.running.partitions.items() if queue.nodes} if facts.running else set()
        empty = {queue.name for queue in usable if queue.nodes and unseen.issuperset(queue.nodes)} - serving
        usable = [queue for queue in usable if queue.name not in empty] or usable
    no_gpus = (queue for queue in usable if not any(map(_has_gpus, distinct_definitions(queue.nodes, nodes))))
    return next(no_gpus, usable[0]).name
