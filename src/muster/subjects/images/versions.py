"""An image's versions: which one `latest` is, what the next is called, and which may go."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from muster.subjects.images.declared import LATEST


class Replica(NamedTuple):
    excluded: bool
    state: str = ""
    """Of the replication. Empty where it has not been asked for, as each version's costs a request."""


@dataclass(frozen=True)
class Version:
    name: str
    fingerprint: str = ""
    """Empty for one that Muster did not build."""
    regions: Mapping[str, Replica] = field(default_factory=dict)
    dead: bool = False
    untested: bool = False

    @property
    def number(self) -> tuple[int, ...]:
        return tuple(map(int, self.name.split(".")))

    @property
    def is_whole(self) -> bool:
        return not self.dead and not self.untested

    def is_offered(self, region: str) -> bool:
        """As a candidate for `latest`."""
        return self.is_whole and region in self.regions and not self.regions[region].excluded

    def obstacle(self, region: str) -> str:
        """Why no VM in the region can boot it."""
        if not self.is_whole:
            return "has not passed its tests" if self.untested else "has failed or is being deleted"
        if region not in self.regions:
            return f"is not published in {region}"
        state = self.regions[region].state
        if state == "Failed":
            return f"could not be copied to {region}"
        return "" if state == "Completed" else f"has not reached {region} yet"


class Choice(NamedTuple):
    version: str | None
    remark: str = ""
    """Why it is not the newest one, or why there is none."""


def region_name(name: str) -> str:
    """Galleries say `West US` for westus."""
    return name.replace(" ", "").lower()


def newest_first(versions: Iterable[Version]) -> list[Version]:
    return sorted(versions, key=lambda version: version.number, reverse=True)


def newest_built(versions: Iterable[Version]) -> Version | None:
    return next((version for version in newest_first(versions) if version.is_whole and version.fingerprint), None)


def choose(versions: Iterable[Version], wanted: str, region: str) -> Choice:
    ordered = newest_first(versions)
    if wanted != LATEST:
        pinned = next((version for version in ordered if version.name == wanted), None)
        if pinned is None:
            return Choice(None, f"it has no version {wanted}, only {', '.join(v.name for v in ordered[:8]) or 'none'}")
        obstacle = pinned.obstacle(region)
        return Choice(None, f"{wanted} {obstacle}") if obstacle else Choice(wanted)
    remark = ""
    for version in ordered:
        excluded = all(replica.excluded for replica in version.regions.values())
        if version.is_offered(region) and not version.obstacle(region):
            return Choice(version.name, remark)
        if version.is_offered(region) or (version.is_whole and not excluded and region not in version.regions):
            remark = remark or f"{version.name} {version.obstacle(region)}"
    return Choice(None, remark or "it has no version that counts as latest")


def next_version(now: datetime, versions: Iterable[Version]) -> str:
    """The time, unless a clock that is behind would make it lose to a version that exists."""
    timed = now.year, now.month * 100 + now.day, now.hour * 10_000 + now.minute * 100 + now.second
    after = ((major, minor, patch + 1) for major, minor, patch in (version.number for version in versions))
    return ".".join(map(str, max([timed, *after])))


def surplus(versions: Iterable[Version], keep: int, in_use: Collection[str]) -> list[Version]:
    """Only what Muster built."""
    built = [version for version in newest_first(versions) if version.fingerprint and version.is_whole]
    return [version for version in built[keep:] if version.name not in in_use]
