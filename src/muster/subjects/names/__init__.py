"""Name resolution for the hosts that `addresses:` lists."""

from muster.subject import Roles, Subject


class NamesSubject(Subject):
    name = "names"

    def roles(self) -> Roles:
        from muster.subjects.names.resources import ROLE

        return (ROLE,)
