"""Slurm's major releases, and which of them can work together."""

import re
from dataclasses import dataclass, field

_VERSION = re.compile(r"(?:slurm[a-z-]*[ _-]+|v)?(?:[0-9]+:)?([0-9]{2})\.([0-9]{1,2})([.+~-]\S*)?", re.IGNORECASE)


@dataclass(frozen=True, order=True, slots=True)
class SlurmVersion:
    """A major release. Maintenance releases share its options and protocol, so they compare as equal."""

    year: int
    month: int
    build: str = field(default="", compare=False, repr=False)
    """What follows, such as ".5" or a package's ".5-4+deb13u1"."""

    def __str__(self) -> str:
        return f"{self.year}.{self.month:02}"

    @property
    def in_full(self) -> str:
        return f"{self}{self.build}"

    def is_behind(self, asked: "SlurmVersion") -> bool:
        """Whether it is an earlier major release, or an earlier maintenance release or build of the same."""
        own, theirs = ([int(number) for number in re.findall(r"[0-9]+", item.in_full)] for item in (self, asked))
        return own < theirs

    @classmethod
    def parse(cls, text: str) -> "SlurmVersion":
        """Read "24.11", "24.11.5", a package's version, or what `sinfo --version` prints."""
        match = _VERSION.fullmatch(text.strip())
        if not match:
            raise ValueError(f'{text!r} is not a Slurm version; write one like "{DEFAULT}"')
        year, month, build = match.groups("")
        version = cls(int(year), int(month), build if re.fullmatch(r"\.[0-9][\w.+~-]*", build, re.ASCII) else "")
        possible = version in _HISTORY if version.year <= NEWEST_KNOWN.year else 1 <= version.month <= 12
        if len(month) == 2 and (possible or version == _NEXT):
            return version
        nearby = [str(release) for release in _HISTORY if release.year == version.year] or map(str, RELEASES)
        raise ValueError(f"Slurm has no release {year}.{month}; did you mean {' or '.join(nearby)}?")


def _releases(text: str) -> tuple[SlurmVersion, ...]:
    return tuple(SlurmVersion(int(release[:2]), int(release[3:])) for release in text.split())


RELEASES = _releases("22.05 23.02 23.11 24.05 24.11 25.05 25.11 26.05")
"""The releases whose options Muster knows, oldest first."""
OLDEST = RELEASES[0]
DEFAULT = SlurmVersion(24, 11)
NEWEST_KNOWN = RELEASES[-1]

_HISTORY = _releases("14.03 14.11 15.08 16.05 17.02 17.11 18.08 19.05 20.02 20.11 21.08") + RELEASES
_MONTHS_BETWEEN_RELEASES = 6
_NEXT = SlurmVersion(26, 11)
_WIDER_WINDOW_FROM = SlurmVersion(24, 11)


def can_join(node: SlurmVersion, controller: SlurmVersion) -> bool:
    """Whether a slurmd or a client command of one release can talk to a controller of another."""
    window = 3 if controller >= _WIDER_WINDOW_FROM else 2
    return node <= controller and _position(controller) - _position(node) <= window


def _position(version: SlurmVersion) -> int:
    """How many releases there were up to this one; past the known ones, by Slurm's release cycle."""
    months_later = (version.year - NEWEST_KNOWN.year) * 12 + version.month - NEWEST_KNOWN.month
    return sum(release <= version for release in _HISTORY) + max(0, -(-months_later // _MONTHS_BETWEEN_RELEASES))
