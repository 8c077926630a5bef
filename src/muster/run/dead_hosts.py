"""A dead node must not hold a run up for the whole of SSH's time-out."""

import json
import time
from collections.abc import Callable

from muster.run.exchanges import Ask, HostFailure
from muster.run.session import Session

ANSIBLES_SECONDS = 10
"""Its default. A time-out that the admin has changed is left as it is."""
FIRST_SECONDS = 4


def asking_briefly(session: Session, host: str, ask: Ask, set_timeout: Callable[[int], None]) -> Ask:
    """A short try first. By its end the controller has said whether the host is worth a full one."""

    def ask_briefly(module: str, request: str) -> str:
        started = time.monotonic()
        set_timeout(FIRST_SECONDS)
        try:
            return ask(module, request)
        except HostFailure as failure:
            timed_out = failure.unreachable and time.monotonic() - started >= FIRST_SECONDS
            if not timed_out or _is_dead(session, host):
                raise
        finally:
            set_timeout(ANSIBLES_SECONDS)
        return ask(module, request)

    return ask_briefly


def _is_dead(session: Session, host: str) -> bool:
    for cluster_run in session.load().clusters.values():
        cluster = cluster_run.cluster
        if host in cluster.nodes and cluster.kinds(host) == {"compute"}:
            try:
                entry = json.loads((session.folder / "observed" / cluster.controller).read_text())
                states = json.loads(entry["reply"])["controller"]["live"]["nodes"][host]["states"]
            except (OSError, ValueError, KeyError, TypeError):
                # The controller has not answered yet, or does not know the node.
                return False
            return bool({"DOWN", "POWERED_DOWN"}.intersection(states)) or {"DRAIN", "NOT_RESPONDING"} <= set(states)
    return False
