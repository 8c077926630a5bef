"""Users and groups, with the same ids on every host."""

from collections.abc import Iterable
from typing import ClassVar

from muster.config.problems import Problem
from muster.config.under_jobs import KeyRule
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion
from muster.subject import Planners, Roles, Subject
from muster.subjects.users import checks
from muster.subjects.users.config import UserKeys


class UsersSubject(Subject):
    name = "users"
    cluster_keys = UserKeys
    under_jobs: ClassVar = {
        KeyRule.SAFE: "users.{name,comment,shell,ssh_keys} groups.name",
        KeyRule.GUARDED: "users.{uid,gid,groups} groups.gid",
    }

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return checks.check(cluster)

    def roles(self) -> Roles:
        from muster.subjects.users.resources import ROLE

        return (ROLE,)

    def planners(self) -> Planners:
        from muster.subjects.users.plan import PLANNER

        return (PLANNER,)
