"""The keys of a queue whose nodes are virtual machines."""

from typing import Annotated, Literal

from muster.config.sections.gpu import Gpus
from muster.config.types import AnyCase, Count, Megabytes, Name, Section, Text


class VmHardware(Section):
    """Figures for a VM size that Muster does not know, or in place of Muster's own."""

    cpus: Count | None = None
    """Virtual CPUs."""
    threads_per_core: Count | None = None
    memory: Megabytes | None = None
    """The size's nominal memory. Muster leaves a margin below it."""
    gpus: Gpus | None = None
    infiniband: bool | None = None


class CloudOptions(Section):
    backend: Annotated[Literal["static", "cyclecloud", "azure"], AnyCase] = "static"
    """Where the queue's nodes come from."""
    vm_size: Name | None = None
    hardware: VmHardware = VmHardware.model_construct()
    max_nodes: Count | None = None
    max_cores: Count | None = None
    """A limit in virtual CPUs. With max_nodes, the tighter one wins."""
    placement_group_size: Count | None = None
    """Nodes per placement group, which a job never leaves. Default: 100 for InfiniBand sizes, else no groups."""
    image: Text | None = None
    spot: bool = False
