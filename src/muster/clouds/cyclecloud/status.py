"""What CycleCloud reported of a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from muster.clouds.cyclecloud.arrays import AUTOSCALE, PARTITION
from muster.clouds.cyclecloud.attributes import Attributes

ENABLED = "Configuration.autoscale.enabled"
RETIRED = {AUTOSCALE: False, ENABLED: False, "MaxCount": 0}


@dataclass(frozen=True)
class Node:
    name: str
    id: str
    is_off: bool
    keep_alive: bool = False


@dataclass(frozen=True)
class LiveArray:
    name: str
    attributes: Attributes = field(repr=False)
    activated: bool = True
    capacity: int = 0
    """The nodes that its limits and the quota allow."""
    active_count: int = 0
    """By the status. The nodes are listed by another call, and may disagree."""
    nodes: tuple[Node, ...] = ()

    @property
    def partition(self) -> str:
        return str(self.attributes.get(PARTITION, self.name))

    @property
    def running(self) -> list[Node]:
        return [node for node in self.nodes if not node.is_off]

    @property
    def is_retired(self) -> bool:
        found = {key: self.attributes.get(key) for key in RETIRED}
        return found == RETIRED

    @property
    def is_queue(self) -> bool:
        """Whether cyclecloud-slurm makes a partition of it. Login arrays and a spare scheduler's are none."""
        attributes = self.attributes
        role = attributes.get("Configuration.slurm.role", "execute")
        if attributes.get(ENABLED) is False or role != "execute":
            return False
        # Its releases disagree on an array that does not say, and none honours the text "false".
        return attributes.get(AUTOSCALE, bool(attributes.below("Configuration.slurm"))) is not False

    def obstacle(self) -> str:
        """Why it has to stay, whatever Slurm says."""
        if kept := [node.name for node in self.nodes if node.keep_alive]:
            return f"is kept while KeepAlive is set on {', '.join(kept)}; clear that in CycleCloud to let it go"
        if self.active_count > len(self.running):
            return f"is kept, as CycleCloud counts {self.active_count} active nodes and lists {len(self.running)}"
        return ""


@dataclass(frozen=True)
class Status:
    """One complete reading."""

    exists: bool = False
    started: bool = False
    arrays: Mapping[str, LiveArray] = field(default_factory=dict)
    """By name in lower case."""
    limits: Mapping[str, int] = field(default_factory=dict)
    """The cluster's own, which an import has to repeat."""
    running: tuple[Node, ...] = ()
    """Those outside arrays too."""


@dataclass(frozen=True)
class Unknown:
    reason: str
