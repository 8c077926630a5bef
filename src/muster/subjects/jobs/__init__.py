"""Defaults and rules for jobs: hooks, routing, preemption and a private /tmp."""

from collections.abc import Iterable
from typing import ClassVar

from muster.config.problems import Problem
from muster.config.under_jobs import KeyRule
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
    under_jobs: ClassVar = {
        KeyRule.SLURM: "{,queues.}{cpus_per_gpu,memory_per_gpu,preemptible,grace_time,allow_root} private_tmp",
        KeyRule.SAFE: """
            {,queues.}{network_interface,environment,kill_on_bad_exit,allow_busy_gpus,prolog,epilog,job_submit}
            {,queues.}container_binds.{source,target,read_only}
        """,
        KeyRule.GUARDED: "nodes.tmp_root",
    }

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return checks.check(cluster)

    def roles(self) -> Roles:
        from muster.subjects.jobs.resources import ROLE

        return (ROLE,)

    def planners(self) -> Planners:
        from muster.subjects.jobs.plan import PLANNER

        return (PLANNER,)
