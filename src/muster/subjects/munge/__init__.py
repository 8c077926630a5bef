"""munge, with which Slurm's programs trust each other."""

from muster.subject import Roles, Subject


class MungeSubject(Subject):
    name = "munge"

    def roles(self) -> Roles:
        from muster.subjects.munge.resources import ROLE

        return (ROLE,)
