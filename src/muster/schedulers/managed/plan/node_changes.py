"""Which changes to a node Slurm cannot make under a job."""

from muster.slurm.editing import redefined
from muster.slurm.model import SlurmConfig
from muster.slurm.shape import shape
from muster.slurm.under_jobs import hurtful
from muster.slurm.version import SlurmVersion

_IN_SHAPE = frozenset({"Boards", "CoresPerSocket", "CPUs", "Gres", "Sockets", "SocketsPerBoard", "ThreadsPerCore"})
"""Compared by what they come to."""


def disturbed(before: SlurmConfig, after: SlurmConfig, version: SlurmVersion) -> list[str]:
    """The nodes that must be idle for their change."""
    return [
        name
        for (old, new), names in redefined(before, after).items()
        if shape(old) != shape(new)
        or any(key not in _IN_SHAPE for key, _ in hurtful("node", dict(old.options), dict(new.options), version))
        for name in names
    ]
