"""MPI programs under srun."""

from typing import ClassVar

from muster.config.under_jobs import KeyRule
from muster.subject import Roles, Subject
from muster.subjects.mpi.config import MpiKeys


class MpiSubject(Subject):
    name = "mpi"
    cluster_keys = MpiKeys
    under_jobs: ClassVar = {KeyRule.SLURM: "mpi"}

    def roles(self) -> Roles:
        from muster.subjects.mpi.resources import ROLE

        return (ROLE,)
