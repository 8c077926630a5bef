"""Opens every role's ports, on hosts whose ufw or firewalld is on."""

from typing import ClassVar

from muster.config.under_jobs import KeyRule
from muster.subject import Roles, Subject
from muster.subjects.firewall.config import FirewallKeys


class FirewallSubject(Subject):
    name = "firewall"
    cluster_keys = FirewallKeys
    under_jobs: ClassVar = {
        KeyRule.STARTED: "firewall.sources",
        KeyRule.GROWS: "firewall.trusted",
    }

    def roles(self) -> Roles:
        from muster.subjects.firewall.resources import ROLE

        return (ROLE,)
