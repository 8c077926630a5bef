"""What the admin asked of this run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from muster.errors import InputError
from muster.slurm.values import YAML_BOOLEANS

_BOOLEANS = YAML_BOOLEANS | {"1": True, "0": False, "": False}


def parse_flag(name: str, text: str) -> bool:
    """A variable that is not set is false."""
    if text.lower() not in _BOOLEANS:
        raise InputError(f"{name} must be true or false, not {text.lower()!r}")
    return _BOOLEANS[text.lower()]


@dataclass(frozen=True)
class Options:
    playbook: str = "site"
    """Its name, from the variable `muster_job`."""
    lab: bool = False
    adopt: bool = False
    allow_mass_removal: bool = False
    force: tuple[str, ...] = ()
    """Queues whose jobs may be ended."""
    move_jobs: Mapping[str, str] = field(default_factory=dict)
    """The queue that takes each queue's pending jobs."""
    wait: float = 0
    """Seconds that are left for waiting on jobs."""
    limit: frozenset[str] | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    """Every other `muster_NAME` variable, as text and by NAME. A list is joined with commas."""
    run_id: str = ""

    def flag(self, name: str) -> bool:
        return parse_flag(name, self.arguments.get(name, ""))

    def names(self, name: str) -> list[str]:
        """The items of an argument that is a list."""
        return [item for item in self.arguments.get(name, "").split(",") if item]
