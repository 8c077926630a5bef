"""A check that each node runs on itself, and that drains it while it fails."""

from collections.abc import Iterable
from typing import ClassVar

from muster.config.problems import Problem
from muster.config.under_jobs import KeyRule
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion
from muster.subject import Roles, Subject
from muster.subjects.health import checks
from muster.subjects.health.config import HealthKeys


class HealthSubject(Subject):
    name = "health"
    cluster_keys = HealthKeys
    under_jobs: ClassVar = {
        KeyRule.SAFE: "health.{interval,mounts,free_space,gpus,scripts} health.infiniband{,_nodes,_links}"
    }

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return checks.check(cluster)

    def roles(self) -> Roles:
        from muster.subjects.health.resources import ROLE

        return (ROLE,)
