"""What was read from Azure."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from muster.clouds.azure.names import QUEUE_TAG, Json

KEY = "azure"
"""In `Facts.observations` and in `State.subject_state`."""


@dataclass(frozen=True)
class Member:
    name: str
    protected: bool = False


@dataclass(frozen=True)
class LiveSet:
    name: str
    id: str
    ours: bool
    region: str
    tags: Mapping[str, str]
    """By their names in lower case."""
    size: str = ""
    """Of a Uniform set."""
    members: tuple[Member, ...] = ()
    """Read only for a set that may have to go."""

    @property
    def queue(self) -> str:
        return self.tags.get(QUEUE_TAG, "")

    @property
    def obstacle(self) -> str:
        kept = [member.name for member in self.members if member.protected]
        return f"holds {', '.join(kept)}, which an admin protected or Muster did not make" if kept else ""


@dataclass(frozen=True)
class Sku:
    name: str
    family: str
    cores: int
    """As quota counts them, which for a constrained size is more than it has."""
    barred: str = ""
    """Why this subscription cannot use it in the region."""
    spot: bool = True


@dataclass(frozen=True)
class Quota:
    used: int
    limit: int


@dataclass(frozen=True)
class Offer:
    """What the region has for this subscription. Its keys are in lower case, without spaces."""

    region: str
    sizes: Mapping[str, Sku]
    quota: Mapping[str, Quota]


@dataclass(frozen=True)
class Survey:
    sets: Mapping[str, LiveSet] = field(default_factory=dict)
    """Everybody's in the resource group, by their names in lower case."""
    offer: Offer | None = None
    """It is slow to read, so it is read only when a queue asks for other VMs than before."""
    missing_subnets: tuple[str, ...] = ()
    resources: tuple[Json, ...] = ()
    """All in the resource group. Only for `destroy` and a cluster with a bootstrap."""
    group: Json | None = None
    rights: tuple[str, ...] = ()
    """For `destroy`: the ids of the controller's role and its assignments."""


def plain(name: str) -> str:
    """Azure spells regions and quota families with spaces and capitals in some replies."""
    return name.replace(" ", "").lower()
