"""MPI programs under srun."""

from muster.subject import Roles, Subject
from muster.subjects.mpi.config import MpiKeys


class MpiSubject(Subject):
    name = "mpi"
    cluster_keys = MpiKeys

    def roles(self) -> Roles:
        from muster.subjects.mpi.resources import ROLE

        return (ROLE,)
