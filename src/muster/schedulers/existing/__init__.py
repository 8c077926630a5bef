"""`scheduler: existing`: cyclecloud-slurm drives the arrays, on a host where Muster needs only a shell."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from muster.clouds.cyclecloud.config import CycleCloudKeys
from muster.config.problems import Problem
from muster.config.sections.cluster import ClusterSection
from muster.scheduler import Holder
from muster.schedulers.existing import checks
from muster.schedulers.managed import ManagedScheduler
from muster.site.model import Cluster
from muster.subject import LabHooks

if TYPE_CHECKING:
    from muster.plan.context import PlanContext
    from muster.plan.model import Stage
    from muster.plan.observed import Observed
    from muster.plan.planner import Playbook


class ExistingScheduler(ManagedScheduler):
    """It derives from the managed one for what `muster render` shows: the files that Muster would write."""

    is_external = True

    def applies_to(self, config: ClusterSection) -> bool:
        section = CycleCloudKeys.of(config).cyclecloud
        return bool(section and section.scheduler == "existing")

    def check(self, cluster: Cluster) -> Iterable[Problem]:
        return checks.check(cluster)

    def lab_hooks(self) -> LabHooks:
        from muster.schedulers.existing.lab import rehearse

        return (rehearse,)

    def playbook(self, name: str) -> "Playbook":
        """One for all, as it has to say which of them need Muster's own controller."""
        from muster.plan.planner import Playbook
        from muster.schedulers.existing.planner import plan

        return Playbook(plan, makes_machines=name in ("site", "reconcile"))

    def observation_script(self, cluster: Cluster) -> str:
        from muster.schedulers.existing.scripts import observation_script

        return observation_script(cluster)

    def lock_holder(self, observed: "Observed") -> Holder | None:
        from muster.schedulers.existing import lock

        return lock.held(observed.shell_output or "")

    def take_lock(self, context: "PlanContext", holder: Holder) -> "Stage | None":
        from muster.schedulers.existing import lock

        output = context.observed.shell_output
        return None if output is None else lock.opening(context.cluster, output, holder)

    def release_lock(self, cluster: Cluster, holder: Holder) -> "Stage":
        from muster.schedulers.existing import lock

        return lock.closing(cluster, holder)
