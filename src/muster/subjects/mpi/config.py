"""`mpi:`."""

from muster.config.types import Keys
from muster.site.model import Cluster


class MpiKeys(Keys):
    mpi: bool = False
    """Install PMIx, and have srun start MPI programs through it."""


def uses_mpi(cluster: Cluster) -> bool:
    return MpiKeys.of(cluster.config).mpi
