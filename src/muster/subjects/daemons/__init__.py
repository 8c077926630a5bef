"""Slurm's packages and units: the commands on every host, slurmctld and slurmd."""

from muster.subject import Roles, Subject


class DaemonsSubject(Subject):
    name = "daemons"

    def roles(self) -> Roles:
        from muster.subjects.daemons import controller, login, node

        return login.ROLE, controller.ROLE, node.ROLE
