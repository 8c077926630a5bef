"""GPU nodes: the driver, the check before jobs, and the lock-out of logins."""

from collections.abc import Iterable
from typing import ClassVar

from muster.config.problems import Problem
from muster.config.under_jobs import KeyRule
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion
from muster.subject import LabHooks, Planners, Roles, Subject
from muster.subjects.gpu import checks
from muster.subjects.gpu.config import GpuKeys


class GpuSubject(Subject):
    name = "gpu"
    cluster_keys = GpuKeys
    under_jobs: ClassVar = {
        KeyRule.SLURM: "gpu.{lock_outside_jobs,check_before_jobs,route_jobs}",
        KeyRule.SAFE: "gpu.{admin_group,default_queue}",
    }

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return checks.check(cluster)

    def roles(self) -> Roles:
        from muster.subjects.gpu.resources import ROLE

        return (ROLE,)

    def planners(self) -> Planners:
        from muster.subjects.gpu.plan import PLANNER

        return (PLANNER,)

    def lab_hooks(self) -> LabHooks:
        from muster.subjects.gpu.lab import rehearse

        return (rehearse,)
