"""What the modules that fit a cluster to a lab have in common."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from muster.lab import machine
from muster.lab.lab import Lab
from muster.lab.machine import Progress


@dataclass(frozen=True)
class Rehearsal:
    lab: Lab
    progress: Progress
    options: Mapping[str, Any] = field(default_factory=dict)
    """The flags of `lab up` that are for a stand-in. A run under --lab has none, and finds those as they were left."""

    def reaches(self, host: str) -> bool:
        """Whether a lab host can connect to this name or address."""
        hosts = self.lab.hosts()
        return host in ("localhost", "127.0.0.1", *hosts, *hosts.values())

    def secret_file(self, name: str) -> Path:
        """Made on first use. Whoever may use the lab can read it, and the lab's folder keeps the others out."""
        path = self.lab.state_dir / name
        if not path.exists():
            machine.write_file(path, secrets.token_hex())
        return path
