"""What the modules that fit a cluster to a lab have in common."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from muster.lab import machine
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.site.model import Cluster


@dataclass(frozen=True)
class Rehearsal:
    lab: Lab
    progress: Progress
    # Options of `lab up`. A run under --lab has none, and finds the stand-ins as they were left.
    cyclecloud_status: Path | None = None
    undeletable_arrays: bool = False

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


def with_config(cluster: Cluster, **sections: object) -> Cluster:
    return replace(cluster, config=cluster.config.model_copy(update=sections))
