"""A lab host's GPUs are bare device nodes, and its kernel is the machine's."""

from collections.abc import Mapping
from dataclasses import replace

from muster.config.sections.nodes import NodeGroup
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.site.model import Cluster


def _rehearsed(group: NodeGroup) -> NodeGroup:
    """Only packages that the file names, from the distribution, are worth installing with no kernel to build for."""
    gpus = group.gpus
    if not gpus or not gpus.driver or (gpus.driver.packages and not gpus.driver.repository):
        return group
    return group.model_copy(update={"gpus": gpus.model_copy(update={"driver": None})})


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    if not any(group.gpus and group.gpus.driver for group in cluster.config.nodes):
        return cluster
    groups = {id(group): _rehearsed(group) for group in cluster.config.nodes}
    drivers = (group.gpus.driver for group in groups.values() if group.gpus and group.gpus.driver)
    if packages := [name for driver in drivers for name in driver.packages]:
        lab.provide(packages, progress)
    config = cluster.config.model_copy(update={"nodes": tuple(groups.values())})
    return replace(
        cluster, config=config, nodes={name: groups.get(id(old), old) for name, old in cluster.nodes.items()}
    )
