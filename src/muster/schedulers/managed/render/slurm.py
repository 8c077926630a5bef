"""The Slurm configuration that a cluster declares."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from muster.render import layout
from muster.render.facts import Facts
from muster.render.nodes import node_definitions
from muster.render.options import in_slurms_spelling, left_out, merge_settings, with_options, without
from muster.render.queues import default_queue, distinct_definitions, unseen_nodes
from muster.schedulers.managed.render.partitions import partition
from muster.site.model import Cluster
from muster.site.slurm_options import allows_dynamic_nodes
from muster.site.topology import has_own_topology
from muster.slurm.model import NodeDefinition, Partition, Settings, SlurmConfig
from muster.slurm.shape import resources
from muster.slurm.side_files import with_shared_gres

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
    # With 2, any registration would lift a DOWN that the admin set.
    "ReturnToService": "1",
    "RebootProgram": "/sbin/reboot",
}
_NODES_MEMLOCK = {"PropagateResourceLimitsExcept": "MEMLOCK"}
_ANY_NODE = {"TopologyParam": "TopoOptional"}
_CGROUP = {
    "ConstrainCores": "yes",
    "ConstrainRAMSpace": "yes",
    "ConstrainSwapSpace": "yes",
    "ConstrainDevices": "yes",
}


def _resource_names(definitions: Iterable[NodeDefinition]) -> set[str]:
    return {entry.partition(":")[0] for node in definitions for entry in resources(node)}


def gres_types(definitions: Iterable[NodeDefinition]) -> Settings:
    return {"GresTypes": ",".join(["gpu", *sorted(_resource_names(definitions) - {"gpu"})])}


def _base_settings(cluster: Cluster, nodes: Mapping[str, NodeDefinition]) -> Settings:
    config = cluster.config
    blocks = {"TopologyPlugin": "topology/block"} if config.topology.blocks else {}
    if config.defaults == "muster":
        # Slurm would let this win over the admin's own list.
        memlock = {} if layout.own_setting(cluster, "PropagateResourceLimits") else _NODES_MEMLOCK
        # Slurm starts no job on a node that is under no switch.
        loose = _ANY_NODE if allows_dynamic_nodes(cluster) and not has_own_topology(config) else {}
        return {**_SETTINGS, **memlock, **blocks, **loose, **gres_types(distinct_definitions(nodes, nodes))}
    tree = {"TopologyPlugin": "topology/tree"} if any(queue.placement_groups for queue in cluster.queues) else {}
    with_resources = (name for name, group in cluster.nodes.items() if group.gpus or group.gres)
    types = sorted(_resource_names(distinct_definitions(with_resources, nodes)))
    return {**tree, **blocks, **({"GresTypes": ",".join(types)} if types else {})}


def controller_line(name: str, address: str, hostname: str | None = None) -> str:
    """slurmctld starts only under the name that its host calls itself."""
    short = hostname or name.partition(".")[0]
    return short if address == short else f"{short}({address})"


def _cgroup_plugin(facts: Facts) -> str:
    """On a hybrid host autodetect picks v2, which then refuses to start."""
    layouts = {hardware.cgroup for hardware in facts.hardware.values()}
    return "cgroup/v1" if "hybrid" in layouts and "v2" not in layouts else "autodetect"


def _base_cgroup(cluster: Cluster, facts: Facts) -> Settings:
    plugin = {"CgroupPlugin": _cgroup_plugin(facts)}
    if cluster.config.defaults == "muster":
        return plugin | _CGROUP
    # Lab hosts share the cgroups of the machine that runs the lab, which the site's file was not written for.
    rehearses = facts.lab and (facts.running is None or "CgroupPlugin" in facts.running.cgroup)
    return plugin if rehearses else {}


def _settings(cluster: Cluster, facts: Facts) -> dict[str, str]:
    merged = merge_settings(
        {"ClusterName": cluster.name},
        _base_settings(cluster, node_definitions(cluster, facts)),
        {"SlurmctldParameters": "enable_configless"} if cluster.config.configless else {},
        # Lab hosts are smaller than the hardware that they stand for.
        {"SlurmdParameters": "config_overrides"} if facts.lab else {},
        *(role.slurm_settings(cluster, facts) for role in cluster.registry.roles),
        in_slurms_spelling("slurm", cluster.config.slurm),
    )
    return without(merged, left_out("slurm", cluster.config.slurm))


def needed_settings(cluster: Cluster, facts: Facts) -> dict[str, str]:
    """Those that name a role's programs or plugins, each with that role. Its other settings are only defaults."""
    return {
        key: role.name
        for role in cluster.registry.roles
        for key, value in role.slurm_settings(cluster, facts).items()
        if value.startswith("/") or key.endswith(("Plugins", "StorageType", "StorageHost", "Types", "ContainerType"))
    }


def _controllers(cluster: Cluster, facts: Facts, written: str) -> tuple[str, ...]:
    """`written` is the file's own SlurmctldHost, whose addresses a lab does not have."""
    if written and not facts.lab:
        return tuple(written.split(","))
    return tuple(
        controller_line(name, cluster.addresses.get(name, name), facts.hostnames.get(name))
        for name in cluster.config.controller
    )


def _partitions(cluster: Cluster, facts: Facts, settings: Settings) -> dict[str, Partition]:
    nodes, default = node_definitions(cluster, facts), default_queue(cluster, facts)
    sources = [role.partition_options for role in cluster.registry.roles]
    unseen, running = unseen_nodes(cluster, facts), facts.running.partitions if facts.running else {}
    known = (
        {name: node for name, node in nodes.items() if name not in unseen or node.get("RealMemory")}
        if unseen
        else nodes
    )
    partitions, everywhere = {}, left_out("slurm", cluster.config.slurm) & {"DefMemPerCPU"}
    for queue in cluster.queues:
        from_roles = merge_settings(*(options(cluster, queue, facts) for options in sources))
        sizing = known if cluster.config.defaults == "muster" or queue.vm_size else {}
        before = running.get(queue.name) if sizing is known and not unseen.isdisjoint(queue.nodes) else None
        own = partition(queue, queue.name == default, sizing, settings, from_roles, before)
        # A default of every queue may be left out for all of them at once. Planners rely on the state.
        given = queue.config.slurm
        omitted = left_out("partition", given) | everywhere.difference(in_slurms_spelling("partition", given))
        partitions[queue.name] = replace(own, options=without(own.options, omitted - {"State"})) if omitted else own
    return partitions


def slurm_config(cluster: Cluster, facts: Facts) -> SlurmConfig:
    config = cluster.config
    nodes, settings = node_definitions(cluster, facts), _settings(cluster, facts)
    controllers = _controllers(cluster, facts, settings.pop("SlurmctldHost", ""))
    hostnames = {
        name: host for group in config.nodes for name, host in group.hostname_by_node().items() if host != name
    }
    addresses = {
        name: at for name, at in cluster.addresses.items() if name in nodes and at != hostnames.get(name, name)
    }
    shared_gres = tuple(tuple(in_slurms_spelling("gres", line).items()) for line in config.gres_conf)
    return SlurmConfig(
        settings=settings,
        controllers=controllers,
        nodes=with_shared_gres(nodes, shared_gres),
        addresses=addresses,
        hostnames=hostnames,
        partitions=_partitions(cluster, facts, settings),
        switches=cluster.switches,
        cgroup=with_options("cgroup", _base_cgroup(cluster, facts), config.cgroup),
        block_sizes=",".join(map(str, config.topology.block_sizes)),
        shared_gres=shared_gres,
        power_actions=tuple(
            (("PowerAction", action.name), ("Location", action.location), ("Program", action.program))
            for action in config.power_actions
        ),
    )
