"""Move this host's Slurm packages to another release."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from . import files, packages, units
from .process import run

_ORDERED = ("slurmdbd", "slurmctld")
_GATE = "/run/muster/upgrading"


@contextlib.contextmanager
def _kept_stopped(names: list[str]) -> Iterator[None]:
    """A package starts its daemon as it is installed, which would be out of order and on the old files."""
    holds = [f"/run/systemd/system/{name}.service.d/muster-upgrade.conf" for name in _ORDERED]
    for path in (*holds, _GATE):
        files.make_parents(path)
    files.write([files.Content(path, f"[Unit]\nConditionPathExists=!{_GATE}\n".encode()) for path in holds])
    files.write([files.Content(_GATE, b"")])
    try:
        run(["systemctl", "daemon-reload"])
        for name in names:
            units.command("stop", name)
        yield
    finally:
        for path in (_GATE, *holds):
            files.remove(path)
        run(["systemctl", "daemon-reload"])


def upgrade(names: list[str], version: str, download: bool) -> list[str]:
    manager = packages.manager()
    if download:
        manager.move(names, version, download=True)
        return [f"downloaded Slurm {version}"]
    with _kept_stopped(list(filter(units.is_active, _ORDERED))):
        manager.move(names, version, download=False)
    return [f"upgraded Slurm to {version}"]
