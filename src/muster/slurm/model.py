"""Slurm's configuration files as one value, whether Muster rendered them or read them from a site."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Settings = Mapping[str, str]
"""Options in file order. Keys are spelt as in Slurm's manual; values are unquoted and unescaped."""

Pairs = tuple[tuple[str, str], ...]
"""Options of one line, hashable so that equal nodes can share a line."""


@dataclass(frozen=True, slots=True)
class NodeDefinition:
    """What slurm.conf and gres.conf say of a node, apart from its name and address."""

    options: Pairs = ()
    gres: tuple[Pairs, ...] = ()
    """Its gres.conf lines, without NodeName."""

    def get(self, key: str, default: str = "") -> str:
        for name, value in self.options:
            if name == key:
                return value
        return default

    def has_feature(self, feature: str) -> bool:
        return feature in self.get("Features").split(",")

    def is_in(self, sets: Pairs) -> bool:
        return any(not feature or self.has_feature(feature) for _, feature in sets)


@dataclass(frozen=True, slots=True)
class Partition:
    nodes: tuple[str, ...]
    options: Settings = field(default_factory=dict)
    sets: Pairs = ()
    """The node sets through which dynamic nodes join: each one's name and feature. ALL has no feature."""


@dataclass(frozen=True, slots=True)
class Switch:
    nodes: tuple[str, ...] = ()
    switches: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SlurmConfig:
    settings: Settings = field(default_factory=dict)
    """slurm.conf's options, apart from SlurmctldHost, nodes and partitions."""
    controllers: tuple[str, ...] = ()
    """The SlurmctldHost values, primary first: `name` or `name(address)`."""
    nodes: Mapping[str, NodeDefinition] = field(default_factory=dict)
    addresses: Mapping[str, str] = field(default_factory=dict)
    """NodeAddr, for the nodes that have one."""
    hostnames: Mapping[str, str] = field(default_factory=dict)
    """NodeHostname, for the nodes that have one."""
    partitions: Mapping[str, Partition] = field(default_factory=dict)
    switches: Mapping[str, Switch] = field(default_factory=dict)
    """Under topology/block, the blocks."""
    cgroup: Settings = field(default_factory=dict)
    block_sizes: str = ""
    shared_gres: tuple[Pairs, ...] = ()
    """The gres.conf lines that dynamic nodes read. A defined node's `gres` starts with those that apply to it too."""
    power_actions: tuple[Pairs, ...] = ()


def has_dynamic_nodes(settings: Settings) -> bool:
    """Whether nodes that no line defines may join."""
    return "MaxNodeCount" in settings


def uses_blocks(settings: Settings) -> bool:
    return settings.get("TopologyPlugin", "").lower().endswith("block")
