"""What Muster remembers of a CycleCloud cluster, on the controller. Arrays are named in lower case."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from muster.clouds.cyclecloud.arrays import cluster_name, section
from muster.site.model import Cluster

KEY = "cyclecloud"


@dataclass(frozen=True)
class Memory:
    where: str = ""
    """The cluster and its server. Muster's charge does not move with a change of either."""
    created: bool = False
    """Muster made the cluster, so all its Slurm arrays are in its charge."""
    charge: Mapping[str, list[str]] = field(default_factory=dict)
    """The arrays that it may remove, each with the attributes that it added, and so may take away again."""
    leaving: tuple[str, ...] = ()
    """Removals that have begun, and so need no consent again."""

    @classmethod
    def from_wire(cls, wire: Mapping[str, Any] | None) -> "Memory":
        return cls(wire["where"], wire["created"], wire["charge"], tuple(wire["leaving"])) if wire else cls()

    def wire(self) -> dict[str, Any]:
        return asdict(self) | {"leaving": list(self.leaving)}

    def of(self, cluster: Cluster) -> "Memory":
        where = f"{cluster_name(cluster).lower()} at {urlsplit(section(cluster).url).hostname}"
        return self if self.where == where else Memory(where)

    def without(self, arrays: Collection[str]) -> "Memory":
        gone = {name.lower() for name in arrays}
        charge = {name: keys for name, keys in self.charge.items() if name not in gone}
        return replace(self, charge=charge, leaving=tuple(name for name in self.leaving if name not in gone))
