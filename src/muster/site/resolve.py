"""Turn one cluster's section into a Cluster."""

import re
from collections.abc import Mapping

from muster.config.problems import KeyPath, Problem
from muster.config.sections.cloud import CloudOptions
from muster.config.sections.cluster import ClusterSection
from muster.config.sections.nodes import NodeGroup
from muster.config.sections.queues import QueueSection
from muster.config.types import expand_hosts, is_ip
from muster.site.cloud import cloud_queue
from muster.site.model import Cluster, Queue
from muster.site.topology import check_topology, resolve_switches
from muster.slurm.hostlist import MAX_HOSTS, expand, fold

UNDESCRIBED = NodeGroup.model_construct(names=())
"""The group of a node that only a queue names."""


def resolve_cluster(config: ClusterSection, assets: Mapping[str, bytes], problems: list[Problem]) -> Cluster:
    nodes = _static_nodes(config, problems)
    static = dict(nodes)
    queues = []
    for index, section in enumerate(config.queues):
        path: KeyPath = ("queues", index)
        if section.backend == "static":
            queues.append(Queue(section.name, section, _members(section, static)))
            if not section.model_fields_set & {"nodes", "node_sets"}:
                problems.append(Problem((*path, "nodes"), "required; name the queue's nodes, or give it a backend"))
            for key in sorted(section.model_fields_set.intersection(CloudOptions.model_fields) - {"backend"}):
                problems.append(Problem((*path, key), "only for cloud queues; add backend: cyclecloud or azure"))
        elif len(nodes) <= MAX_HOSTS and (resolved := cloud_queue(section, config, path, problems)):
            queue, group = resolved
            if taken := [node for node in queue.nodes if node in nodes]:
                problems.append(Problem((*path, "name"), f"its nodes {fold(taken)} exist already; rename the queue"))
            nodes |= dict.fromkeys(queue.nodes, group)
            queues.append(queue)
    if len(nodes) > MAX_HOSTS:
        problems.append(Problem(("queues",), f"more than {MAX_HOSTS:,} nodes in one cluster"))
    problems += check_topology(config, static)
    addresses = _addresses(config, problems)
    switches = resolve_switches(config, static, queues)
    return Cluster(config.name.lower(), config, tuple(queues), nodes, addresses, switches, assets)


def _members(queue: QueueSection, nodes: Mapping[str, NodeGroup]) -> tuple[str, ...]:
    features = {node_set.pair[1] for node_set in queue.node_sets}
    if not features:
        return queue.nodes
    in_sets = (name for name, group in nodes.items() if features.intersection(("", *group.features)))
    return tuple(dict.fromkeys((*queue.nodes, *in_sets)))


def _static_nodes(config: ClusterSection, problems: list[Problem]) -> dict[str, NodeGroup]:
    nodes: dict[str, NodeGroup] = {}
    for index, group in enumerate(config.nodes):
        if twice := [name for name in group.names if name in nodes]:
            first = ("nodes", config.nodes.index(nodes[twice[0]]), "names")
            message = f"{fold(twice)} is in two node groups; keep it in one"
            problems.append(Problem(("nodes", index, "names"), message, see_also=first))
        nodes |= dict.fromkeys(group.names, group)
    for queue in config.queues:
        for name in queue.nodes:
            nodes.setdefault(name, UNDESCRIBED)
    return nodes


def _addresses(config: ClusterSection, problems: list[Problem]) -> dict[str, str]:
    addresses: dict[str, str] = {}
    for names, values in config.addresses.items():
        try:
            hosts, given = expand_hosts(names), [values] if is_ip(values) else expand(values)
            # In a file written by hand this is a slip, but Slurm allows it for nodes that share a machine.
            if len(given) == 1 and config.defaults == "slurm":
                given *= len(hosts)
            if len(hosts) != len(given):
                raise ValueError(f"{len(hosts)} hosts but {len(given)} addresses; give one for each")
            for address in given:
                if not is_ip(address) and not re.fullmatch(r"(?![\d.]+$)\w[\w.-]*", address):
                    raise ValueError(f"{address!r} is neither an IP address nor a host name")
            if twice := [host for host in hosts if host in addresses]:
                raise ValueError(f"{fold(twice)} has an address already; keep one")
        except ValueError as error:
            problems.append(Problem(("addresses", names), str(error)))
        else:
            addresses.update(zip(hosts, given, strict=True))
    # As in Slurm, a node with no address is looked for under its host name.
    hostnames = {name: host for group in config.nodes for name, host in group.hostname_by_node().items()}
    return hostnames | addresses
