"""`nodes:` and `topology:`."""

from typing import Annotated

from pydantic import Field

from muster.config.sections.gpu import Gpus
from muster.config.sections.jobs import NodeJobOptions
from muster.config.types import (
    AbsolutePath,
    Count,
    Hosts,
    Many,
    Megabytes,
    Name,
    Section,
    SlurmOptions,
    matching,
)


class Resource(Section):
    """A generic resource other than a GPU."""

    name: Annotated[str, matching(r"[A-Za-z][A-Za-z0-9_]*", "letters, digits and _")]
    count: Annotated[str, matching(r"\d+[KMGTP]?", "a number, with K, M, G, T or P if you like")] = "1"
    type: Name | None = None
    files: Many[AbsolutePath] = ()
    """Its device files, one for each unit."""


class NodeGroup(NodeJobOptions):
    names: Hosts
    sockets: Count | None = None
    cores_per_socket: Count | None = None
    threads_per_core: Count | None = None
    memory: Megabytes | None = None
    """Memory that jobs may use. If left out: what the host has, less a share for the system."""
    features: Many[Name] = ()
    gpus: Gpus | None = None
    gres: Many[Resource] = ()
    slurm: SlurmOptions = Field(default_factory=dict)
    """Any option of slurm.conf's NodeName lines."""


class SwitchSection(Section):
    name: Name
    nodes: Hosts = ()
    switches: Hosts = ()


class Topology(Section):
    switches: tuple[SwitchSection, ...] = ()
