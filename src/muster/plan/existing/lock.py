"""The lock on an existing scheduler. It has the same holder as that on Muster's own controller."""

import json
from collections.abc import Mapping
from typing import Any

from muster.plan.existing.scheduler import read_parts
from muster.plan.existing.scripts import in_shell, mark
from muster.plan.model import InShell
from muster.site.model import Cluster


def held(output: str) -> dict[str, Any] | None:
    """The holder, with the seconds since it last showed a sign of life."""
    text, status = read_parts(output).get("lock", ("", 0))
    idle, _, holder = text.partition("\n")
    return {**json.loads(holder), "idle": int(idle)} if holder and not status else None


def opening(cluster: Cluster, output: str, holder: Mapping[str, Any]) -> InShell:
    """Takes the lock, from the holder in `output` if there is one, and makes sure that nobody has been there since."""
    take = "take_lock", json.dumps(holder), mark(holder["id"]), mark((held(output) or holder)["id"])
    return in_shell(cluster, [take, ("expect_state", read_parts(output)["state"][0])])


def closing(cluster: Cluster, holder: Mapping[str, Any]) -> InShell:
    return in_shell(cluster, [("release_lock", mark(holder["id"]))])
