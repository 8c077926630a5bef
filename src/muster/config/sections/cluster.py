"""The top level of config.yml."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from muster.config.sections.accounting import Accounting
from muster.config.sections.azure import Azure
from muster.config.sections.containers import Containers
from muster.config.sections.cyclecloud import CycleCloud
from muster.config.sections.gpu import GpuPolicy
from muster.config.sections.health import Health
from muster.config.sections.hosts import GroupSection, Packages, SiteFile, Ssh, UserSection
from muster.config.sections.images import Image
from muster.config.sections.jobs import ClusterJobOptions
from muster.config.sections.monitoring import Monitoring, Rest
from muster.config.sections.nodes import NodeGroup, Topology
from muster.config.sections.queues import QueueSection, Reconcile
from muster.config.sections.storage import Firewall, Storage
from muster.config.types import AnyCase, Hosts, OnOrOff, SlurmOptions, Text, matching

FORMAT_VERSION = 1
INHERITED = ("ssh", "packages", "users", "groups", "storage", "images", "cyclecloud", "azure")


class ClusterSection(ClusterJobOptions):
    name: Annotated[str, matching(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", "up to 40 letters, digits, dots, - and _")]
    """Slurm's ClusterName, which Slurm puts in lower case."""
    defaults: Annotated[Literal["muster", "slurm"], AnyCase] = "muster"
    """Whose defaults fill what the file leaves out. With `slurm`, Muster adds no setting and reads no hardware."""
    metadata: dict[Text, Text] = Field(default_factory=dict)
    """Your own notes, such as the room."""
    controller: Hosts
    """The host that runs slurmctld; a second one is its backup."""
    login: Hosts = ()
    """Where users log in. Default: the controller."""
    addresses: dict[Text, Text] = Field(default_factory=dict)
    """Host names or ranges, and their addresses. Needed only where names do not resolve."""
    ssh: Ssh = Ssh.model_construct()
    nodes: tuple[NodeGroup, ...] = ()
    """Hardware and features. A queue's nodes need no entry."""
    topology: Topology = Topology.model_construct()
    queues: tuple[QueueSection, ...]
    """Slurm's partitions. One that leaves the file is drained, then deleted."""
    configless: bool = False
    """Compute nodes fetch Slurm's files from the controller."""
    slurm: SlurmOptions = Field(default_factory=dict)
    """Any option of slurm.conf."""
    cgroup: SlurmOptions = Field(default_factory=dict)
    """Any option of cgroup.conf."""
    packages: Packages = Packages.model_construct()
    files: tuple[SiteFile, ...] = ()
    """Files of your own to put on the hosts."""
    users: tuple[UserSection, ...] = ()
    """Local accounts, with the same ids on every host."""
    groups: tuple[GroupSection, ...] = ()
    gpu: GpuPolicy = GpuPolicy.model_construct()
    containers: Annotated[Containers | None, OnOrOff] = None
    accounting: Annotated[Accounting | None, OnOrOff] = None
    storage: tuple[Storage, ...] = ()
    mpi: bool = False
    """Install PMIx, and have srun start MPI programs through it."""
    firewall: Annotated[Firewall | None, OnOrOff] = None
    """Default: ports are opened where a firewall is on, except with `defaults: slurm`."""
    keep_time: bool | None = None
    """Install chrony on hosts that have no time service. Default: true, except with `defaults: slurm`."""
    health: Annotated[Health | None, OnOrOff] = None
    monitoring: Annotated[Monitoring | None, OnOrOff] = None
    rest: Annotated[Rest | None, OnOrOff] = None
    images: tuple[Image, ...] = ()
    cyclecloud: CycleCloud | None = None
    azure: Azure | None = None
    reconcile: Reconcile = Reconcile.model_construct()

    @field_validator("queues")
    @classmethod
    def _some_queue(cls, queues: tuple[QueueSection, ...]) -> tuple[QueueSection, ...]:
        if not queues:
            raise ValueError("a cluster needs at least one queue")
        return queues


class SiteSection(ClusterSection):
    """A Slurm site. The top level is its main cluster."""

    version: int = FORMAT_VERSION
    """The version of this file's format."""
    additional_clusters: tuple[ClusterSection, ...] = ()
    """More clusters. Each inherits ssh, packages, users, groups, storage, images, cyclecloud and azure."""

    @field_validator("version")
    @classmethod
    def _known_format(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this Muster reads format {FORMAT_VERSION}, not {version}; upgrade Muster")
        return version

    def clusters(self) -> tuple[ClusterSection, ...]:
        """Every cluster, with the site-wide sections that it does not set itself."""
        return self, *(
            cluster.model_copy(
                update={key: getattr(self, key) for key in INHERITED if key not in cluster.model_fields_set}
            )
            for cluster in self.additional_clusters
        )
