"""`queues:` and `reconcile:`."""

from pydantic import Field, field_validator

from muster.config.sections.cloud import CloudOptions
from muster.config.sections.jobs import JobOptions
from muster.config.types import Duration, Hosts, Many, Name, Section, SlurmOptions, Text


class QueueSection(CloudOptions, JobOptions):
    name: Name
    nodes: Hosts = ()
    default: bool = False
    """Takes the jobs that name no queue. If none has it: the first queue without GPUs, else the first."""
    max_time: Duration | None = None
    default_time: Duration | None = None
    metadata: dict[Text, Text] = Field(default_factory=dict)
    slurm: SlurmOptions = Field(default_factory=dict)
    """Any option of slurm.conf's PartitionName lines."""

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name: str) -> str:
        if name.lower() == "default":
            raise ValueError(f"Slurm reserves the name {name!r}; choose another, and set default: true")
        return name


class Reconcile(Section):
    keep: Many[Name] = ()
    """Partitions and node arrays that are not declared and must stay."""
