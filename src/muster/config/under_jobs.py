"""How a change to a key of config.yml is treated under jobs. Each subject says that of its own keys."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import product


class KeyRule(Enum):
    SAFE = auto()
    """No job depends on it."""
    SLURM = auto()
    """It becomes Slurm's options, nodes or queues, and the table of those decides."""
    GUARDED = auto()
    """A planner knows which jobs it would hurt, and waits or refuses."""
    STARTED = auto()
    """Refused while a job has started. A new section or entry may have any value."""
    GROWS = auto()
    """A list that may gain items. Losing one is refused while a job has started."""
    IDLE = auto()
    """Refused while there is any job. A new section or entry may have any value."""
    IDLE_IF_KEPT = auto()
    """As IDLE, but the whole section may also leave the file."""


def by_key(table: Mapping[KeyRule, str]) -> Iterator[tuple[str, KeyRule]]:
    """A table has its keys as words, with braces as in a shell: `users.{uid,gid} groups.gid`."""
    for rule, text in table.items():
        for word in text.split():
            for parts in product(*(part.split(",") for part in re.split("[{}]", word))):
                yield "".join(parts), rule
