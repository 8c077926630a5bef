"""`queues:` and `reconcile:`."""

from pydantic import Field, field_validator

from muster.config.types import Duration, HostsOrNone, Many, Name, Section, SlurmOptions, Text


class NodeSet(Section):
    """Also written as the name alone."""

    shorthand = "name"

    name: Name
    """The NodeSet's name, or ALL for every node."""
    feature: Name | None = None
    """Nodes with this feature belong to it. Default: its name."""

    @property
    def pair(self) -> tuple[str, str]:
        """The name and the feature, as in `Partition.sets`."""
        return ("ALL", "") if self.name.upper() == "ALL" else (self.name, self.feature or self.name)


class QueueSection(Section):
    name: Name
    backend: str = "static"
    nodes: HostsOrNone = ()
    """Required unless the queue has a backend or node_sets. `[]` is a queue with no nodes."""
    node_sets: Many[NodeSet] = ()
    """For dynamic nodes, which register by themselves and which Muster does not set up."""
    default: bool = False
    """Takes the jobs that name no queue. If none has it: the first queue without GPUs, else the first."""
    max_time: Duration | None = None
    """The longest that a job may run. Default: no limit."""
    default_time: Duration | None = None
    """The limit of a job that names none. Default: max_time."""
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
