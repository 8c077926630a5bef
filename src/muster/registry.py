"""Puts the subjects, clouds and schedulers together, and the schema of config.yml from their keys."""

from typing import Annotated

from pydantic import Field

from muster.clouds.azure.subject import AzureCloud
from muster.clouds.cyclecloud.subject import CycleCloudCloud
from muster.clouds.subject import CloudQueues
from muster.config.sections import cluster, nodes, queues
from muster.config.types import Keys, Mark, marked
from muster.schedulers.existing import ExistingScheduler
from muster.schedulers.managed import ManagedScheduler
from muster.schedulers.managed.subject import SafetySubject
from muster.subject import Registry
from muster.subjects import all_subjects

SUBJECTS = (*all_subjects(), CloudQueues(), CycleCloudCloud(), AzureCloud(), SafetySubject())


def _bases(*parts: type[Keys] | None) -> list[type[Keys]]:
    """Reversed, since pydantic lists the last base's fields first."""
    return [part for part in reversed(parts) if part]


_CLUSTER = _bases(*(subject.cluster_keys for subject in SUBJECTS))
_QUEUE = _bases(*(subject.queue_keys for subject in SUBJECTS))
_NODE = _bases(*(subject.node_keys for subject in SUBJECTS))


class NodeGroup(*_NODE, nodes.NodeGroup):  # type: ignore[misc]
    pass


class QueueSection(*_QUEUE, queues.QueueSection):  # type: ignore[misc]
    pass


class ClusterSection(*_CLUSTER, cluster.ClusterSection):  # type: ignore[misc]
    nodes: Annotated[tuple[NodeGroup, ...], Mark.IGNORED_IF_EXTERNAL] = ()
    queues: tuple[QueueSection, ...]


class SiteSection(ClusterSection, cluster.SiteSection):
    """A Slurm site. The top level is its main cluster."""

    additional_clusters: tuple[ClusterSection, ...] = Field(
        (), description=f"More clusters. Each inherits {', '.join(marked(ClusterSection, Mark.INHERITED))}."
    )


REGISTRY = Registry(SUBJECTS, (ExistingScheduler(), ManagedScheduler()), SiteSection)
