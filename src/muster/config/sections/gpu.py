"""A node group's `gpus:`, and the cluster's `gpu:`."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from muster.config.sections.hosts import Repository
from muster.config.types import OR_TEXT, AnyCase, Many, Name, PackageName, Section, UnixName

Vendor = Literal["nvidia", "amd"]


class Driver(Section):
    """Also written as the word `distribution`."""

    model_config = OR_TEXT

    repository: Repository | None = None
    """The vendor's repository. Without it, the distribution's packages are used."""
    packages: Many[PackageName] = ()
    """Default: the usual ones for the vendor and the source. Naming others swaps the driver."""

    @model_validator(mode="before")
    @classmethod
    def _bare_source(cls, data: Any) -> Any:
        if isinstance(data, str) and data.strip().lower() != "distribution":
            raise ValueError(f"{data[:80]!r} is not a driver; write distribution, or give repository: or packages:")
        return {} if isinstance(data, str) else data


class Gpus(Section):
    """Also written as the count alone."""

    shorthand = "count"

    count: Annotated[int, Field(ge=0, le=256)] | None = None
    """Cards in each node. Read from the host if left out; 0 gives Slurm none."""
    type: Name | None = None
    """The name that jobs ask for, as in --gres=gpu:a100:1. Default: from the model that the host reports."""
    vendor: Annotated[Vendor, AnyCase] | None = None
    """Read from the host if left out, else nvidia."""
    usable: Many[Annotated[int, Field(ge=0, le=255)]] | None = None
    """The only cards that jobs get, counted from 0 in the order of the PCI bus, as nvidia-smi does."""
    shares: Annotated[int, Field(ge=1, le=1024)] | None = None
    """How many jobs may share a card, each asking for --gres=shard:1."""
    driver: Driver | None = None
    """The driver to install. If left out, Muster does not touch the driver."""

    @field_validator("usable")
    @classmethod
    def _in_order(cls, usable: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(usable)))


class GpuPolicy(Section):
    lock_outside_jobs: bool = False
    """Deny the GPUs to logins, cron and user services, and let users log in to a compute node only into a job."""
    admin_group: UnixName | None = None
    """Its members are exempt from that, as are root and those who may become root with sudo."""
    check_before_jobs: bool | None = None
    """Drain a node that has lost a card, or whose card is busy outside Slurm. Default: on."""
    route_jobs: bool | None = None
    """Use a job_submit.lua to send GPU jobs that name no queue to one with GPUs, and to fit their CPUs. Default: on."""
    default_queue: Name | None = None
    """Takes those jobs. Default: the first queue that has what the job asks for, preferably not a preemptible one."""
