"""Whether a job could ever start in a queue. It follows slurmctld's own checks."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from muster.plan.observed import hosts_in
from muster.schedulers.managed.safety.needs import Counts, Details, Needs, amount, counts
from muster.slurm.model import NodeDefinition, SlurmConfig, uses_blocks
from muster.slurm.shape import layout, number
from muster.slurm.times import parse_duration

DEFAULT_MEMORY = ("DefMemPerCPU", "DefMemPerNode")
MOST_MEMORY = ("MaxMemPerCPU", "MaxMemPerNode")
_YES = ("yes", "true", "up", "1")
_NO_JOBS = ("DOWN", "DRAIN", "FAIL", "FUTURE")

_Island = Sequence[tuple[NodeDefinition, int]]
"""Nodes that one job can span: each kind, and how many there are of it."""


def limit(text: str) -> float:
    return amount(text) if text[:1].isdecimal() else math.inf


def time_limit(options: Mapping[str, str]) -> float:
    seconds = parse_duration(options.get("MaxTime", "unlimited"))
    return math.inf if seconds is None else math.ceil(seconds / 60) * 60


def missing_licenses(wanted: Counts, config: SlurmConfig) -> list[str]:
    """One with an @ is in the accounting database."""
    has = dict(counts(config.settings.get("Licenses", "")))
    return [name for name, count in wanted if "@" not in name and has.get(name, 0) < count]


def _has_features(expression: str, features: set[str]) -> bool:
    """Slurm reads it from left to right, and gives & no precedence."""
    tokens = iter(re.findall(r"[()\[\]&|,]|[^()\[\]&|,]+", expression))

    def group() -> bool:
        result, either = True, False
        for token in tokens:
            if token in ")]":
                break
            if token in "&|,":
                either = token == "|"
                continue
            value = group() if token in "([" else token in features
            result = (result or value) if either else (result and value)
        return result

    return group()


def gres_count(node: NodeDefinition, wanted: str) -> int:
    return sum(count for name, count in counts(node.get("Gres")) if wanted in (name, name.partition(":")[0]))


class Offer:
    """What one configuration offers to jobs."""

    def __init__(self, config: SlurmConfig, details: Details) -> None:
        self.config, self._details = config, details
        self._islands: dict[tuple[object, ...], list[_Island]] = {}
        self._fits: dict[tuple[Needs, str, bool], bool] = {}

    def fits(self, needs: Needs, queue: str, trusts_sets: bool = True) -> bool:
        """Dynamic nodes are in no file, so with `trusts_sets` a queue's node sets are taken to have any."""
        if (key := (needs, queue, trusts_sets)) not in self._fits:
            self._fits[key] = queue in self.config.partitions and self._decide(*key)
        return self._fits[key]

    def setting(self, queue: str, *keys: str) -> tuple[str, str]:
        """The first of these that the queue has, or else the cluster, with its value."""
        for options in (self.config.partitions[queue].options, self.config.settings):
            for key in keys:
                if options.get(key, "0") != "0":
                    return key, options[key]
        return "", ""

    def _decide(self, needs: Needs, queue: str, trusts_sets: bool) -> bool:
        partition = self.config.partitions[queue]
        options = partition.options
        within_limits = (
            (needs.is_exempt or max(needs.seconds, 1) <= time_limit(options))
            and amount(options.get("MinNodes", "")) <= needs.nodes <= limit(options.get("MaxNodes", ""))
            and needs.most_nodes <= limit(options.get("MaxNodes", ""))
            and not missing_licenses(needs.licenses, self.config)
        )
        if not within_limits or not (needs.is_exempt or self._admits(needs, queue)):
            return False
        if needs.has_default_memory:
            key, megabytes = self.setting(queue, *DEFAULT_MEMORY)
            needs = replace(needs, memory=amount(megabytes), memory_is_per_cpu=key == "DefMemPerCPU")
        needs = self._as_placed(needs, queue)
        caps = {key: limit(options.get(key, "")) for key in ("MaxNodes", "MaxCPUsPerNode", "MaxCPUsPerSocket")}
        key, megabytes = self.setting(queue, *MOST_MEMORY)
        caps[key] = limit(megabytes)
        has_any = trusts_sets and bool(partition.sets) and self._places_dynamic_nodes
        return has_any or any(_holds(island, needs, caps) for island in self._islands_for(needs, queue))

    def _as_placed(self, needs: Needs, queue: str) -> Needs:
        """With what Slurm takes from the queue only when it places a job."""
        gpus = sum(count for name, count in needs.gres_per_node if name.partition(":")[0] == "gpu")
        cpus, memory = (gpus * amount(self.setting(queue, key)[1]) for key in ("DefCpuPerGPU", "DefMemPerGPU"))
        sharing = self.config.partitions[queue].options.get("OverSubscribe", "")
        is_exclusive = needs.is_exclusive or sharing.upper() == "EXCLUSIVE"
        return replace(
            needs, cpus_per_node=max(cpus, needs.cpus_per_node), node_memory=memory, is_exclusive=is_exclusive
        )

    def _admits(self, needs: Needs, queue: str) -> bool:
        options, is_root = self.config.partitions[queue].options, needs.user == "root"

        def names(key: str) -> set[str]:
            return set() if options.get(key, "").upper() == "ALL" else set(options.get(key, "").split(",")) - {""}

        def lists(kind: str, own: str) -> bool:
            allowed, denied = ({name.lower() for name in names(verb + kind)} for verb in ("Allow", "Deny"))
            return own in allowed if allowed else own not in denied

        groups, members = names("AllowGroups"), self._details.groups
        # A group that the file no longer names was not looked up. It had let the job in.
        is_member = needs.group in groups or any(needs.user in members.get(name, (needs.user,)) for name in groups)
        barred = self.setting(queue, "DisableRootJobs")[1] if is_root else options.get("RootOnly", "")
        return (
            barred.lower() not in _YES
            and (is_root or is_member or not groups)
            and (bool(needs.reservation) or options.get("ReqResv", "").lower() not in _YES)
            and (not names("AllocNodes") or needs.submit_host in hosts_in(options["AllocNodes"]))
            and lists("Accounts", needs.account)
            and lists("Qos", needs.qos)
        )

    @cached_property
    def _roots(self) -> dict[str, str]:
        """For each node, a switch that stands for all those that a job can span."""
        settings, switches = self.config.settings, self.config.switches
        if uses_blocks(settings):
            # A node that is in no block runs jobs only by itself.
            in_blocks = {node for block in switches.values() for node in block.nodes}
            return {name: name for name in self.config.nodes if in_blocks and name not in in_blocks}
        if (
            "tree" not in settings.get("TopologyPlugin", "")
            or "topooptional" in settings.get("TopologyParam", "").lower()
        ):
            return {}
        parents = {child: name for name, switch in switches.items() for child in switch.switches}
        roots: dict[str, str] = {}
        for name, switch in switches.items():
            root = name
            for _ in switches:
                if root not in parents:
                    break
                root = parents[root]
            roots |= dict.fromkeys(switch.nodes, root)
        return roots

    @cached_property
    def _places_dynamic_nodes(self) -> bool:
        if uses_blocks(self.config.settings):
            return True
        return not self._roots or not self._roots.keys() <= self.config.nodes.keys()

    def _islands_for(self, needs: Needs, queue: str) -> list[_Island]:
        key = queue, needs.named, needs.excluded, needs.reservation, bool(needs.named) and needs.nodes
        if key not in self._islands:
            nodes = self.config.nodes
            usable = (nodes.keys() & self.config.partitions[queue].nodes).difference(needs.excluded)
            reserved = self._details.reservations.get(needs.reservation)
            if reserved and reserved.nodes:
                usable &= set(reserved.nodes)
            if not usable.issuperset(needs.named):
                usable = set()
            elif len(needs.named) >= needs.nodes:
                usable = set(needs.named)
            kinds = {id(nodes[name]): nodes[name] for name in usable}
            found: dict[str, Counter[int]] = defaultdict(Counter)
            for name in usable:
                found[self._roots.get(name, "")][id(nodes[name])] += 1
            self._islands[key] = [[(kinds[kind], n) for kind, n in island.items()] for island in found.values()]
        return self._islands[key]


def _cpus(node: NodeDefinition, needs: Needs, caps: Mapping[str, float]) -> float:
    """How many of a node's CPUs the job could use. 0 if it cannot use the node."""
    shape = layout(node)
    own = shape.cpus - number(node, "CoreSpecCount") * shape.threads_per_core
    own -= len(hosts_in(f"[{node.get('CpuSpecList')}]")) if re.fullmatch(r"\d[\d,-]*", node.get("CpuSpecList")) else 0
    cpus = min(own, caps.get("MaxCPUsPerNode", own), caps.get("MaxCPUsPerSocket", own) * shape.sockets)
    memory: float = number(node, "RealMemory", 1) - number(node, "MemSpecLimit")
    if needs.node_memory > memory or (needs.is_exclusive and cpus < own):
        return 0
    memory = min(memory, caps.get("MaxMemPerNode", math.inf))
    per_cpu = caps.get("MaxMemPerCPU", math.inf)
    if needs.memory_is_per_cpu and needs.memory:
        # For a job that wants more than a CPU may have, Slurm takes more CPUs.
        cpus = min(cpus // max(1, math.ceil(needs.memory / per_cpu)), memory // needs.memory)
    elif needs.memory > min(memory, per_cpu * max(cpus, 1)):
        return 0
    fits = (
        cpus >= needs.cpus_per_node
        and node.get("State").upper() not in _NO_JOBS
        and number(node, "TmpDisk") >= needs.disk
        and all(gres_count(node, name) >= count for name, count in needs.gres_per_node)
        and ("*" in needs.features or _has_features(needs.features, set(node.get("Features").split(","))))
    )
    return cpus if fits else 0


def suits(node: NodeDefinition, needs: Needs) -> bool:
    return bool(_cpus(node, needs, {}))


def _best(sizes: Sequence[tuple[float, int]], most: float) -> float:
    """The sum over the `most` largest nodes."""
    total = 0.0
    for size, count in sorted(sizes, reverse=True):
        taken = min(count, most)
        total, most = total + size * taken, most - taken
    return total


def _holds(island: _Island, needs: Needs, caps: Mapping[str, float]) -> bool:
    usable = [(node, count, cpus) for node, count in island if (cpus := _cpus(node, needs, caps))]
    most = min(needs.most_nodes or math.inf, caps.get("MaxNodes", math.inf))
    counted = re.findall(r"(\([^()]*\)|[^()\[\]&|,*]+)(?:\*(\d+))?", needs.features) if "*" in needs.features else ()

    def having(features: str) -> int:
        return sum(n for node, n, _ in usable if _has_features(features, set(node.get("Features").split(","))))

    return (
        sum(count for _, count, _ in usable) >= needs.nodes
        and _best([(cpus, count) for _, count, cpus in usable], most) >= needs.cpus
        and all(
            _best([(gres_count(node, name), n) for node, n, _ in usable], most) >= total for name, total in needs.gres
        )
        and all(having(features) >= int(count or 1) for features, count in counted)
    )
