"""What Muster has put on this host. It says what to look at and what to undo, never whether all is well."""

from __future__ import annotations

import json
from typing import Any

from . import files
from .process import HostError

HOME = "/var/lib/muster"
HOST_LOCK = "/run/muster/host.lock"
"""Held by whoever changes the manifest."""
FORMAT = 1
Record = dict[str, dict[str, Any]]


class Manifest:
    def __init__(self) -> None:
        self.path = f"{HOME}/host.json"
        self._saved = files.read(self.path)
        try:
            stored = json.loads(self._saved or b"{}")
        except ValueError:
            stored = {}
        if stored.get("format", FORMAT) > FORMAT:
            raise HostError(f"a newer Muster wrote {self.path}; upgrade Muster")
        self.roles: dict[str, Record] = stored.get("roles", {})
        self.owed: dict[str, str] = stored.get("owed", {})
        """Units that have yet to restart or reload. Noted before a file is written, so that a kill loses none."""
        self.controllers: list[str] = stored.get("controllers", [])

    def wire(self) -> dict[str, Any]:
        return {"format": FORMAT, "roles": self.roles, "owed": self.owed, "controllers": self.controllers}

    def entries(self, kind: str, without: str = "") -> dict[str, Any]:
        records = (record for role, record in self.roles.items() if role != without)
        return {name: entry for record in records for name, entry in record.get(kind, {}).items()}

    def owe(self, followers: dict[str, Any]) -> None:
        for unit in followers.get("reloads", ()):
            self.owed.setdefault(unit, "reload")
        self.owed.update(dict.fromkeys(followers.get("restarts", ()), "restart"))

    def save(self) -> None:
        data = json.dumps(self.wire(), indent=1, sort_keys=True).encode()
        if data != self._saved:
            files.write([files.Content(self.path, data, 0o600)])
            self._saved = data
