"""Defaults and rules for jobs. The keys stand at the top level, on a queue, or on a node group."""

from typing import Annotated

from pydantic import Field, field_validator

from muster.config.sections.nodes import NodeGroup
from muster.config.types import (
    AbsolutePath,
    Count,
    Duration,
    Keys,
    LocalPath,
    Many,
    Megabytes,
    Text,
    VariableName,
    matching,
)
from muster.site.model import Cluster, Queue
from muster.subjects.containers.config import Bind

_LONGEST_GRACE = 18 * 3600
"""Slurm keeps KillWait in 16 bits."""
InterfaceName = Annotated[str, matching(r"[A-Za-z0-9][\w.-]{0,14}", "an interface's name, such as ib0")]


class JobOptions(Keys):
    """Set for the cluster or on a queue; the queue's value wins."""

    cpus_per_gpu: Count | None = None
    """CPUs that a job gets for each GPU, unless it names its own."""
    memory_per_gpu: Megabytes | None = None
    """Memory that a job gets for each GPU, unless it names its own."""
    network_interface: InterfaceName | None = None
    """The interface for NCCL, Gloo and MPI, unless the job sets their variables."""
    environment: dict[VariableName, Text] = Field(default_factory=dict)
    """Variables for jobs that do not set them. A queue's are added to the cluster's."""
    container_binds: Many[Bind] | None = None
    """Paths that Apptainer binds in jobs that do not set APPTAINER_BIND."""
    kill_on_bad_exit: bool | None = None
    """End a step's other tasks when one fails, unless srun is given -K0."""
    preemptible: bool | None = None
    """Jobs give way to those of other queues: they get SIGTERM and grace_time, and are requeued."""
    grace_time: Duration | None = None
    """How long a preempted job has between SIGTERM and SIGKILL. Default: 60s."""
    allow_root: bool | None = None
    """Whether root may run jobs. Default: yes."""
    allow_busy_gpus: bool | None = None
    """Start jobs even on a card that a process outside Slurm is using."""
    prolog: LocalPath | None = None
    """A script that root runs on each node before a job. A queue's runs after the cluster's."""
    epilog: LocalPath | None = None
    """Likewise, after a job."""
    job_submit: LocalPath | None = None
    """A job_submit.lua. It runs after Muster's routing, and a queue's after the cluster's."""

    @field_validator("grace_time")
    @classmethod
    def _bounded(cls, seconds: int) -> int:
        if not 0 < seconds <= _LONGEST_GRACE:
            raise ValueError("must be between 1s and 18h; write a time such as 90s or 5m")
        return seconds


class ClusterJobOptions(JobOptions):
    private_tmp: bool | None = None
    """Give each job a /tmp and a /dev/shm of its own, removed at its end. Default: on if a node group has tmp_root."""


class NodeJobOptions(Keys):
    """Set on a node group."""

    tmp_root: AbsolutePath | None = None
    """The folder under which jobs' private /tmp lie. Default: /var/tmp."""

    @field_validator("tmp_root")
    @classmethod
    def _not_hidden_from_jobs(cls, path: str) -> str:
        if f"{path}/".startswith(("/tmp/", "/dev/shm/")):
            raise ValueError("Slurm covers /tmp and /dev/shm with the job's own; choose a folder elsewhere")
        return path


def cluster_options(cluster: Cluster) -> ClusterJobOptions:
    return ClusterJobOptions.of(cluster.config)


def queue_options(queue: Queue) -> JobOptions:
    """As the queue itself sets them."""
    return JobOptions.of(queue.config)


def tmp_root(group: NodeGroup) -> str | None:
    return NodeJobOptions.of(group).tmp_root
