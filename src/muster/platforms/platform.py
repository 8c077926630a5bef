"""What differs between Linux systems."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from muster.slurm.version import SlurmVersion

T = TypeVar("T")
Family = Literal["debian", "el"]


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
    slurm_packages: Mapping[str, tuple[str, ...]]
    """That Slurm's packages: for each kind of host, and for slurmdbd, slurmrestd and pam_slurm_adopt."""
    repository_packages: tuple[str, ...]
    """Needed before Slurm can be found and held."""
    repository_file: str
    repository_key_file: str
    """Where a repository and its key go, with {} for its name."""
    python: str
    """Python 3.11 or later."""
    sshd_unit: str

    def choose(self, table: Mapping[str, T]) -> T:
        """The entry under this platform's name, else under its family."""
        return table[self.name if self.name in table else self.family]
