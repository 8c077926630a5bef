"""Where packages come from, and the one transaction that installs every role's."""

from muster.subject import Roles, Subject


class PackagesSubject(Subject):
    name = "packages"

    def roles(self) -> Roles:
        from muster.subjects.packages.resources import ROLE

        return (ROLE,)
