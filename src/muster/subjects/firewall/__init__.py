"""Opens every role's ports, on hosts whose ufw or firewalld is on."""

from muster.subject import Roles, Subject
from muster.subjects.firewall.config import FirewallKeys


class FirewallSubject(Subject):
    name = "firewall"
    cluster_keys = FirewallKeys

    def roles(self) -> Roles:
        from muster.subjects.firewall.resources import ROLE

        return (ROLE,)
