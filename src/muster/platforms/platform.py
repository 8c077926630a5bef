"""What differs between Linux systems."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from muster.slurm.version import SlurmVersion

T = TypeVar("T")
Family = Literal["debian", "el"]


@dataclass(frozen=True, eq=False)
class Packaging:
    """One maker's packages of Slurm. They conflict with every other maker's."""

    maker: str
    base: str
    """The package that all its others depend on."""
    packages: Mapping[str, tuple[str, ...]]
    """For each kind of host, and for slurmdbd, slurmrestd and pam_slurm_adopt."""
    rotates_all_logs: bool = False
    """With one file, beside which no second entry for a log may stand."""

    @property
    def names(self) -> frozenset[str]:
        return frozenset({self.base, *(name for names in self.packages.values() for name in names if "slurm" in name)})


@dataclass(frozen=True, eq=False)
class Platform:
    """One release of a system. What only one subject needs is in that subject, in a table for `choose`."""

    name: str
    family: Family
    ids: tuple[str, ...]
    """Its values of ID in /etc/os-release."""
    release: int
    manager: Literal["apt", "dnf"]
    slurm: SlurmVersion
    """The Slurm that it ships."""
    packagings: tuple[Packaging, ...]
    """Those that can be installed on it, its own first."""
    base_packages: tuple[str, ...]
    """Needed to find and hold Slurm's packages, and to run Muster's programs."""
    repository_file: str
    repository_key_file: str
    """Where a repository and its key go, with {} for its name."""
    python: str
    """Python 3.9 or later, for Muster's programs on the host."""
    sshd_unit: str

    def choose(self, table: Mapping[str, T]) -> T:
        """The entry under this platform's name, else under its family."""
        return table[self.name if self.name in table else self.family]

    def packaging_of(self, maker: str) -> Packaging:
        return next((packaging for packaging in self.packagings if packaging.maker == maker), self.packagings[0])
