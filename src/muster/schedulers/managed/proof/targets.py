"""The nodes that get a test job: one of each kind, and the least busy."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from muster.plan.context import PlanContext
from muster.plan.observed import LiveNode
from muster.slurm.model import NodeDefinition, Partition, SlurmConfig
from muster.slurm.shape import resources

_TAKES_JOBS = frozenset({"IDLE", "MIXED", "ALLOCATED", "COMPLETING", "PLANNED", "RESERVED", "CLOUD", "DYNAMIC_NORM"})
_NEW = LiveNode()
_RESUME_TIMEOUT = "60"


class Target(NamedTuple):
    node: str
    queues: list[str]
    """In the order in which to try them."""
    gpu: bool
    has_room: bool
    """Without it, Slurm is only asked whether it would take the job."""
    boot_seconds: int = 0
    own_queues: tuple[str, ...] = ()
    """Those with scripts of their own, each of which gets test jobs too."""


def own_queues(context: PlanContext) -> dict[str, Hashable]:
    found = (role.own_queues(context.cluster, context.facts) for role in context.cluster.registry.roles)
    return {name: scripts for queues in found for name, scripts in queues.items()}


def _has_gpu(node: NodeDefinition) -> bool:
    return any(entry.partition(":")[0] == "gpu" for entry in resources(node))


def _preference(queue: Partition) -> tuple[int, bool]:
    """A job of the lowest tier preempts none."""
    tier = queue.options.get("PriorityTier", queue.options.get("Priority", "1"))
    return int(tier) if tier.isdigit() else 1, queue.options.get("Default", "").upper() != "YES"


class Candidates:
    """The nodes of `config` that this run reaches and that take jobs, or will once `resumed` are back."""

    def __init__(
        self, context: PlanContext, config: SlurmConfig, resumed: Collection[str] = (), without: Collection[str] = ()
    ) -> None:
        self._context, self._config, self._resumed, self._without = context, config, set(resumed), without
        self._seen = context.live.nodes if context.live else {}
        queues = sorted(config.partitions.items(), key=lambda item: _preference(item[1]))
        self._open = {name: queue for name, queue in queues if queue.options.get("State", "UP").upper() == "UP"}

    def _live(self, name: str) -> LiveNode:
        return _NEW if name in self._resumed else self._seen.get(name, _NEW)

    @cached_property
    def kinds(self) -> dict[str, Hashable]:
        """Of each candidate."""
        live = self._context.live
        queued = {node for queue in self._open.values() for node in queue.nodes}.difference(self._without)
        reserved = {node for item in (live.reservations if live else ()) for node in item.nodes}
        found: dict[str, Hashable] = {}
        for hosts in self._context.host_classes:
            host, hardware = hosts.host, hosts.view.hardware
            kind = host.platform.name, host.slurm, host.configless, hardware.cpus, hardware.cgroup
            alike: dict[Hashable, Hashable] = {}  # By identity, so that thousands of nodes share a few kinds.
            for name in queued.intersection(hosts.names):
                states, definition = self._live(name).states, self._config.nodes[name]
                if states <= _TAKES_JOBS and not ("RESERVED" in states and name in reserved):
                    key = id(definition), tuple(self._scripts.get(name, ()))
                    found[name] = alike.get(key) or alike.setdefault(key, (kind, definition.get("Gres"), key[1]))
        return {name: found[name] for name in sorted(found)}

    @cached_property
    def _scripts(self) -> Mapping[str, Mapping[Hashable, str]]:
        """For each node, the queues' own scripts that run on it, each with one queue that has it."""
        found: dict[str, dict[Hashable, str]] = defaultdict(dict)
        for queue, scripts in own_queues(self._context).items():
            for name in self._open[queue].nodes if queue in self._open else ():
                found[name].setdefault(scripts, queue)
        return found

    @cached_property
    def _jobs(self) -> Counter[str]:
        return Counter(node for job in self._context.known_jobs for node in job.nodes)

    def one_of_each_kind(
        self, among: Iterable[str] | None = None, also_by: Callable[[str], Hashable] = lambda name: None
    ) -> list[Target]:
        return [self._target(min(names, key=self._load)) for names in self._by_kind(among, also_by)]

    def of_full_kinds(
        self, among: Iterable[str] | None = None, also_by: Callable[[str], Hashable] = lambda name: None
    ) -> list[str]:
        """The nodes for which no test job can stand."""
        kinds = self._by_kind(among, also_by)
        return [name for names in kinds if not any(self._live(own).has_room for own in names) for name in names]

    def _by_kind(self, among: Iterable[str] | None, also_by: Callable[[str], Hashable]) -> Iterable[list[str]]:
        alike: dict[Hashable, list[str]] = defaultdict(list)
        for name in self.kinds if among is None else filter(self.kinds.__contains__, among):
            alike[self.kinds[name], also_by(name)].append(name)
        return alike.values()

    def _load(self, name: str) -> tuple[bool, bool, int]:
        """A node that has just been resumed comes first: whatever drained it would do so again."""
        return not self._live(name).has_room, name not in self._resumed, self._jobs[name]

    def _target(self, name: str, boot_seconds: int = 0) -> Target:
        queues = [queue for queue, members in self._open.items() if name in members.nodes]
        own = tuple(self._scripts.get(name, {}).values())
        return Target(name, queues, _has_gpu(self._config.nodes[name]), self._live(name).has_room, boot_seconds, own)

    def in_clouds(self) -> list[Target]:
        """One for each cloud queue, and only if the admin has asked: it may start a VM, or keep one running."""
        if not self._context.options.flag("test_cloud"):
            return []
        cloud, targets = self._context.cluster.cloud_nodes, []
        for queue in self._open.values():
            usable = (name for name in queue.nodes if name in cloud)
            if names := [name for name in usable if self._live(name).states <= {*_TAKES_JOBS, "POWERED_DOWN"}]:
                timeout = queue.options.get("ResumeTimeout") or self._config.settings.get(
                    "ResumeTimeout", _RESUME_TIMEOUT
                )
                targets.append(self._target(min(names, key=self._load), int(timeout)))
        return list({target.node: target for target in targets}.values())
