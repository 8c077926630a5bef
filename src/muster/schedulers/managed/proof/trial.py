"""Settings that a node reads for itself, which a canary can therefore run before the cluster has them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

from muster.plan.context import PlanContext
from muster.plan.model import HostTask, OnHosts, Stage
from muster.render.layout import SLURM_FILES_ROLE
from muster.schedulers.managed.plan.changes import differences
from muster.schedulers.managed.plan.local_copies import REPLACING
from muster.schedulers.managed.proof import programs, testing
from muster.schedulers.managed.render.placement import SlurmFiles
from muster.schedulers.managed.render.slurm_files import slurm_files
from muster.slurm.costs import Cost, setting_cost
from muster.slurm.model import Settings, SlurmConfig
from muster.slurm.under_jobs import Hurts, hurtful

NAME = "trial"
_NODE_SETTINGS = frozenset(
    {
        *("Prolog", "Epilog", "TaskProlog", "TaskEpilog", "SrunProlog", "SrunEpilog", "PrologEpilogTimeout"),
        *("MpiDefault", "MpiParams", "PlugStackConfig", "LaunchParameters", "TaskPluginParam", "UsePAM"),
        "CliFilterPlugins",
        *("PropagatePrioProcess", "PropagateResourceLimits", "PropagateResourceLimitsExcept", "CpuFreqDef"),
        *("JobAcctGatherFrequency", "JobAcctGatherParams", "VSizeFactor", "PrologTimeout", "EpilogTimeout"),
    }
)


class Trial:
    def __init__(self, context: PlanContext, running: SlurmConfig, coming: SlurmConfig) -> None:
        self._context, self._running, self._coming = context, running, coming

    @cached_property
    def hosts_depend_on_switch(self) -> bool:
        """The hosts' new files may work only with Slurm's new ones, as for another port, so no job can try them."""
        old, new = self._running, self._coming
        restarts_all = self._cost("slurm", old.settings, new.settings) >= Cost.RESTART_ALL
        ends_jobs = self._cost("cgroup", old.cgroup, new.cgroup) is Cost.ENDS_JOBS
        return old.controllers != new.controllers or restarts_all or ends_jobs

    def _cost(self, scope: Literal["slurm", "cgroup"], old: Settings, new: Settings) -> Cost:
        release = self._context.facts.version
        costs = (setting_cost(scope, key, old.get(key), new.get(key), release) for key in differences(old, new))
        return max(costs, default=Cost.NONE)

    @cached_property
    def config(self) -> SlurmConfig | None:
        """What runs, with the nodes' own settings as they will be. None if there is nothing to try."""
        old, new, context = self._running, self._coming, self._context
        tried = any(step.target == NAME for step in context.done)
        if tried or self.hosts_depend_on_switch or context.running_files != context.state.applied:
            return None
        # What a running job could not bear may be something that node and controller must agree on.
        harms = hurtful("slurm", old.settings, new.settings, context.facts.version)
        own = _NODE_SETTINGS.difference(key for key, harm in harms if harm is Hurts.STARTED_JOBS)
        settings = {key: value for key, value in old.settings.items() if key not in own}
        settings |= {key: value for key, value in new.settings.items() if key in own}
        return (
            None
            if (settings, new.cgroup) == (old.settings, old.cgroup)
            else replace(old, settings=settings, cgroup=new.cgroup)
        )

    def able(self, nodes: Collection[str]) -> list[str]:
        """A configless node takes its files from the controller alone."""
        own_files = {name for hosts in self._context.host_classes if not hosts.host.configless for name in hosts.names}
        controllers = self._context.cluster.config.controller
        return [name for name in nodes if name in own_files and name not in controllers] if self.config else []

    def stages(self, canaries: Collection[str]) -> Iterator[Stage]:
        """The switch replaces these files, and so does a rollback."""
        if self.config and canaries:
            yield from programs.check(self._context, self._running, self.config, canaries)
            files = SlurmFiles(self._context.cluster, slurm_files(self.config)).whole
            task = HostTask(files, {**REPLACING, "slurmd": "restart", **testing.NEEDED}, fatal=True)
            yield OnHosts(SLURM_FILES_ROLE, dict.fromkeys(canaries, task))
