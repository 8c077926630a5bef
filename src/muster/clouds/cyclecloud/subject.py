"""What CycleCloud gives the engine and the cloud queues."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from muster.clouds.cloud import Cloud
from muster.clouds.cyclecloud import checks
from muster.clouds.cyclecloud.config import ArrayKeys, CycleCloudKeys, cyclecloud_of
from muster.config.problems import Problem
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion
from muster.subject import Claim, LabHooks, Planners

if TYPE_CHECKING:
    from muster.clouds.provider import Provider
    from muster.render.facts import Facts


class CycleCloudCloud(Cloud):
    name = "cyclecloud"
    cluster_keys = CycleCloudKeys
    queue_keys = ArrayKeys
    rendered_files = ("cyclecloud.txt",)

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return checks.check(cluster)

    def claims(self, cluster: Cluster) -> Iterable[Claim]:
        config = cyclecloud_of(cluster)
        if config and any(queue.config.backend == self.name for queue in cluster.queues):
            where = f"{(config.cluster or cluster.name).lower()} at {config.url.rstrip('/').lower()}"
            yield Claim("the CycleCloud cluster", where, ("cyclecloud", "cluster"))

    def render(self, cluster: Cluster, facts: "Facts") -> Mapping[str, str]:
        if not cyclecloud_of(cluster):
            return {}
        from muster.clouds.cyclecloud.settings import offline_files

        return offline_files(cluster, facts)

    def provider(self) -> "Provider":
        from muster.clouds.cyclecloud.provider import PROVIDER

        return PROVIDER

    def planners(self) -> Planners:
        from muster.clouds.cyclecloud.plan import PLANNER

        return (PLANNER,)

    def lab_hooks(self) -> LabHooks:
        from muster.clouds.cyclecloud.lab import rehearse

        return (rehearse,)
