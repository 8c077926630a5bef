"""What Muster stores about a CycleCloud cluster, on the controller. Arrays are named in lower case."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from muster.clouds.cyclecloud.arrays import cluster_name, section
from muster.site.model import Cluster

KEY = "cyclecloud"


@dataclass(frozen=True)
class ArrayState:
    where: str = ""
    """The cluster and its server. If either changes, Muster manages none of the arrays there yet."""
    created: bool = False
    """Muster made the cluster, so it manages all its Slurm arrays."""
    managed: Mapping[str, list[str]] = field(default_factory=dict)
    """The arrays that it may remove, each with the attributes that it added, and so may take away again."""
    leaving: tuple[str, ...] = ()
    """Removals that have begun, and so need no consent again."""

    @classmethod
    def from_dict(cls, data: Mapping[str, Any] | None) -> "ArrayState":
        return cls(data["where"], data["created"], data["charge"], tuple(data["leaving"])) if data else cls()

    def to_dict(self) -> dict[str, Any]:
        return {
            "where": self.where,
            "created": self.created,
            "charge": dict(self.managed),
            "leaving": list(self.leaving),
        }

    def of(self, cluster: Cluster) -> "ArrayState":
        where = f"{cluster_name(cluster).lower()} at {urlsplit(section(cluster).url).hostname}"
        return self if self.where == where else ArrayState(where)

    def without(self, arrays: Collection[str]) -> "ArrayState":
        gone = {name.lower() for name in arrays}
        managed = {name: keys for name, keys in self.managed.items() if name not in gone}
        return replace(self, managed=managed, leaving=tuple(name for name in self.leaving if name not in gone))
