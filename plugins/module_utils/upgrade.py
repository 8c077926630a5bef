"""Move this host's Slurm packages to another release."""

from __future__ import annotations

from . import files, packages
from .process import run

_GUARDS = [f"/run/systemd/system/{name}.service.d/muster-upgrade.conf" for name in ("slurmdbd", "slurmctld")]


def lift_guards() -> None:
    for path in _GUARDS:
        files.remove(path)
    run(["systemctl", "daemon-reload"])


def upgrade(names: list[str], version: str, download: bool) -> list[str]:
    manager = packages.manager()
    if download:
        manager.move(names, version, download=True)
        return [f"downloaded Slurm {version}"]
    # A package starts or restarts its daemon as it is installed, which would be out of order.
    for path in _GUARDS:
        files.make_parents(path)
    files.write([files.Content(path, b"[Unit]\nRefuseManualStart=yes\nRefuseManualStop=yes\n") for path in _GUARDS])
    try:
        run(["systemctl", "daemon-reload"])
        manager.move(names, version, download=False)
    finally:
        lift_guards()
    return [f"upgraded Slurm to {version}"]
