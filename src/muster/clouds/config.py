"""The keys of a queue whose nodes are virtual machines."""

from typing import Annotated, Literal

from pydantic import Field

from muster.config.sections.gpus import Gpus
from muster.config.types import AnyCase, Count, Duration, LocalPath, Many, Megabytes, Name, Section
from muster.site.model import Queue
from muster.subjects.images.config import QueueImage

Amount = Annotated[int, Field(ge=0, le=1_000_000)]


class VmHardware(Section):
    """Figures for a VM size that Muster does not know, or in place of Muster's own."""

    cpus: Count | None = None
    """Virtual CPUs."""
    threads_per_core: Count | None = None
    memory: Megabytes | None = None
    """The size's nominal memory. Muster leaves a margin below it."""
    gpus: Gpus | None = None
    infiniband: bool | None = None


class Disk(Section):
    """A VM's system disk."""

    size: Megabytes | None = None
    """Such as 128G. Default: the image's size."""
    type: Name | None = None
    """The storage type, such as Premium_LRS."""
    ephemeral: bool = False
    """Keep it on the VM's local storage, which is quicker and costs nothing."""


class CloudOptions(QueueImage):
    backend: Annotated[Literal["static", "cyclecloud", "azure"], AnyCase] = "static"
    """Where the queue's nodes come from."""
    vm_size: Name | None = None
    """Such as Standard_HB120rs_v3. Required for a cloud queue."""
    hardware: VmHardware = VmHardware.model_construct()
    max_nodes: Amount | None = None
    """The most VMs that the queue may have. A cloud queue needs this or max_cores."""
    max_cores: Amount | None = None
    """A limit in virtual CPUs. With max_nodes, the tighter one wins."""
    placement_group_size: Count | None = None
    """Nodes per placement group, which a job never leaves. Default: 100 for InfiniBand sizes, else no groups."""
    spot: bool = False
    """Use spare capacity, which the cloud may take back. An evicted node's jobs are requeued."""
    max_price: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """The most to pay for a spot VM, in US dollars an hour. Default: up to the regular price."""
    disk: Disk = Disk.model_construct()
    idle_time: Duration | None = None
    """How long a node may be idle before its VM is deleted. Default: `slurm.SuspendTime`, else 5m."""
    warm_nodes: Amount = 0
    """This many nodes, once started, stay up past the idle time."""
    start_time: Duration | None = None
    """How long a VM may take to join before it is given up. Default: `slurm.ResumeTimeout`, else 30m."""
    retry_time: Duration = 60
    """How long the queue starts no VM after one has failed. It doubles with each failure in a row, up to 30 times."""
    startup: Many[LocalPath] = ()
    """Scripts that each new VM runs as root, in order, once it is set up and before it takes jobs."""


def vm_options(queue: Queue) -> CloudOptions:
    return CloudOptions.of(queue.config)
