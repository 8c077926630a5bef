"""Defaults and rules for jobs: hooks, routing, preemption and a private /tmp."""

from collections.abc import Iterable

from muster.config.problems import Problem
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion
from muster.subject import Planners, Roles, Subject
from muster.subjects.jobs import checks
from muster.subjects.jobs.config import ClusterJobOptions, JobOptions, NodeJobOptions


class JobsSubject(Subject):
    name = "jobs"
    cluster_keys = ClusterJobOptions
    queue_keys = JobOptions
    node_keys = NodeJobOptions

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return checks.check(cluster)

    def roles(self) -> Roles:
        from muster.subjects.jobs.resources import ROLE

        return (ROLE,)

    def planners(self) -> Planners:
        from muster.subjects.jobs.plan import PLANNER

        return (PLANNER,)
