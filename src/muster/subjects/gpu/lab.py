"""A lab host's GPUs are bare device nodes, and its kernel is the machine's."""

from dataclasses import replace

from muster.config.sections.nodes import NodeGroup
from muster.lab.rehearsal import Rehearsal
from muster.site.model import Cluster, with_config


def _rehearsed(group: NodeGroup) -> NodeGroup:
    """There is no kernel to build a driver for, so only packages that the file names from the distribution stay."""
    gpus = group.gpus
    if not gpus or not gpus.driver or (gpus.driver.packages and not gpus.driver.repository):
        return group
    return group.model_copy(update={"gpus": gpus.model_copy(update={"driver": None})})


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    if not any(group.gpus and group.gpus.driver for group in cluster.config.nodes):
        return cluster
    groups = {id(group): _rehearsed(group) for group in cluster.config.nodes}
    drivers = (group.gpus.driver for group in groups.values() if group.gpus and group.gpus.driver)
    if packages := [name for driver in drivers for name in driver.packages]:
        rehearsal.lab.provide(packages, rehearsal.progress)
    nodes = {name: groups.get(id(group), group) for name, group in cluster.nodes.items()}
    return replace(with_config(cluster, nodes=tuple(groups.values())), nodes=nodes)
