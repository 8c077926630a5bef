"""slurmdbd and its database, and the accounts, limits and QOS in it."""

from collections.abc import Iterable

from muster.config.problems import Problem
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion
from muster.subject import LabHooks, Planners, Roles, Subject
from muster.subjects.accounting import checks
from muster.subjects.accounting.config import AccountingKeys


class AccountingSubject(Subject):
    name = "accounting"
    cluster_keys = AccountingKeys

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return checks.check(cluster, version)

    def roles(self) -> Roles:
        from muster.subjects.accounting.resources import ROLE

        return (ROLE,)

    def planners(self) -> Planners:
        from muster.subjects.accounting.plan import PLANNER

        return (PLANNER,)

    def lab_hooks(self) -> LabHooks:
        from muster.subjects.accounting.lab import rehearse

        return (rehearse,)
