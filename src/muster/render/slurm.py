"""The Slurm configuration that a cluster declares."""

from collections.abc import Iterable

from muster.render import layout
from muster.render.facts import Facts
from muster.render.nodes import node_definitions, spelt
from muster.render.queues import default_queue, distinct_definitions, partition
from muster.render.roles import ROLES
from muster.site.model import Cluster
from muster.slurm.model import NodeDefinition, Settings, SlurmConfig
from muster.slurm.options import LIST_OPTIONS

# Defaults that moved between releases are written out, so that an upgrade changes nothing.
_SETTINGS = {
    "SlurmUser": "slurm",
    "AuthType": "auth/munge",
    **layout.DEFAULT_PATHS,
    "ProctrackType": "proctrack/cgroup",
    "TaskPlugin": "task/cgroup,task/affinity",
    "JobAcctGatherType": "jobacct_gather/cgroup",
    "SchedulerType": "sched/backfill",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "PriorityType": "priority/multifactor",
    "TopologyPlugin": "topology/tree",
    "TreeWidth": "16",
    "ReturnToService": "2",
}
_CGROUP = {
    "ConstrainCores": "yes",
    "ConstrainRAMSpace": "yes",
    "ConstrainSwapSpace": "yes",
    "ConstrainDevices": "yes",
}


def merge_settings(*layers: Settings) -> dict[str, str]:
    """Later layers win, except that lists of flags add up."""
    merged: dict[str, str] = {}
    for layer in layers:
        for key, value in layer.items():
            if key in LIST_OPTIONS and merged.get(key):
                flags = filter(None, f"{merged[key]},{value}".split(","))
                value = ",".join({flag.partition("=")[0].lower(): flag for flag in flags}.values())
            merged[key] = value
    return merged


def gres_types(definitions: Iterable[NodeDefinition]) -> Settings:
    names = {entry.partition(":")[0] for node in definitions for entry in node.get("Gres").split(",")}
    return {"GresTypes": ",".join(["gpu", *sorted(names - {"gpu", ""})])}


def _controller(cluster: Cluster, facts: Facts, name: str) -> str:
    """slurmctld starts only under the name that its host calls itself."""
    short = facts.hostnames.get(name, name.partition(".")[0])
    address = cluster.addresses.get(name, name)
    return short if address == short else f"{short}({address})"


def _cgroup_plugin(facts: Facts) -> str:
    """On a hybrid host autodetect picks v2, which then refuses to start."""
    layouts = {hardware.cgroup for hardware in facts.hardware.values()}
    return "cgroup/v1" if "hybrid" in layouts and "v2" not in layouts else "autodetect"


def slurm_config(cluster: Cluster, facts: Facts) -> SlurmConfig:
    config = cluster.config
    nodes = node_definitions(cluster, facts)
    settings = merge_settings(
        {"ClusterName": cluster.name},
        _SETTINGS,
        gres_types(distinct_definitions(nodes, nodes)),
        {"SlurmctldParameters": "enable_configless"} if config.configless else {},
        # Lab hosts are smaller than the hardware that they stand for.
        {"SlurmdParameters": "config_overrides"} if facts.lab else {},
        *(role.slurm_settings(cluster, facts) for role in ROLES),
        spelt("slurm", config.slurm),
    )
    default = default_queue(cluster, nodes)
    partitions = {}
    for queue in cluster.queues:
        from_roles = merge_settings(*(role.partition_options(cluster, queue, facts) for role in ROLES))
        partitions[queue.name] = partition(queue, queue.name == default, nodes, settings, from_roles)
    return SlurmConfig(
        settings=settings,
        controllers=tuple(_controller(cluster, facts, name) for name in config.controller),
        nodes=nodes,
        addresses={name: address for name, address in cluster.addresses.items() if name in nodes},
        partitions=partitions,
        switches=cluster.switches,
        cgroup={"CgroupPlugin": _cgroup_plugin(facts), **_CGROUP, **spelt("cgroup", config.cgroup)},
    )
