"""The lock on an existing scheduler. It names its holder as the lock on Muster's own controller does."""

import json
from collections.abc import Mapping
from typing import Any

from muster.plan.model import InShell
from muster.schedulers.existing.reading import Part, read_parts
from muster.schedulers.existing.scripts import in_shell, mark
from muster.site.model import Cluster


def held(output: str) -> dict[str, Any] | None:
    """The holder, with the seconds since it last showed a sign of life."""
    text, status = read_parts(output).get("lock", Part("", 0))
    idle, _, holder = text.partition("\n")
    return {**json.loads(holder), "idle": int(idle)} if holder and not status else None


def opening(cluster: Cluster, output: str, holder: Mapping[str, Any]) -> InShell:
    """Takes the lock, from the holder in `output` if there is one, and makes sure that nobody has been there since."""
    take = "take_lock", json.dumps(holder), mark(holder["id"]), mark((held(output) or holder)["id"])
    return in_shell(cluster, [take, ("expect_state", read_parts(output)["state"].text)])


def closing(cluster: Cluster, holder: Mapping[str, Any]) -> InShell:
    return in_shell(cluster, [("release_lock", mark(holder["id"]))])
