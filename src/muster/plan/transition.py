"""What a run does to queues and nodes. The scheduler decides that, and subjects follow."""

from collections.abc import Mapping
from dataclasses import dataclass

from muster.plan.model import Pending
from muster.plan.observed import Job
from muster.plan.state import Names
from muster.slurm.model import SlurmConfig

JOBS_UNKNOWN = "slurmctld does not answer, so its jobs are unknown"


@dataclass(frozen=True)
class Transition:
    before: SlurmConfig
    """What runs, including what was added to it with scontrol."""
    kept: SlurmConfig
    """With additions and changes made and leaving queues closed, but nothing deleted."""
    final: SlurmConfig
    """After the deletions that are safe now. A queue that is not in it has no jobs."""
    leaving: Names
    """In `before`, and neither declared nor under reconcile.keep."""
    deleted: Names
    changed_nodes: tuple[str, ...]
    """Idle now, and changed in `kept` in a way that a job would not survive."""
    draining: frozenset[str]
    """Nodes that must take no new job."""
    pending: tuple[Pending, ...]
    moves: tuple[tuple[Job, tuple[str, ...]], ...]
    """Pending jobs, each with its new queues."""
    cancels: tuple[Job, ...]
    """The jobs in the way that --force ends."""
    cancels_first: tuple[Job, ...] = ()
    """Those that it ends before Slurm's files change."""


def closed_state(options: Mapping[str, str]) -> str:
    """The state of a queue that takes no new job. One that the admin had stopped from starting jobs stays stopped."""
    return "INACTIVE" if options.get("State", "UP").upper() in ("DOWN", "INACTIVE") else "DRAIN"
