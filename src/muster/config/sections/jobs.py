"""Defaults and rules for jobs. The keys stand at the top level, on a queue, or on a node group."""

from muster.config.types import Count, Section


class JobOptions(Section):
    """Set for the cluster or on a queue; the queue's value wins."""

    cpus_per_gpu: Count | None = None
    """CPUs that a job gets for each GPU, unless it names its own."""


class NodeJobOptions(Section):
    """Set on a node group."""
