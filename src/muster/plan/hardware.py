"""Hardware that was read from the hosts: remembered, and never quietly made less."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from muster.config.sections.nodes import NodeGroup
from muster.plan.observed import HostView
from muster.render.facts import Hardware
from muster.render.nodes import NOMINAL_MEMORY_SLACK, usable_memory
from muster.site.model import Cluster

_MEMORY_NOISE = 0.02
"""Reported memory moves this much with kernel updates."""


class SettledHardware(NamedTuple):
    by_node: dict[str, Hardware]
    """What each node is rendered with."""
    losses: Mapping[str, list[str]]
    """The hosts that have lost some, by the words for that."""


def settle_hardware(
    cluster: Cluster, remembered: Mapping[str, Hardware], hosts: Mapping[str, HostView]
) -> SettledHardware:
    settled: dict[str, Hardware] = {}
    alike: dict[tuple[int, int, int], tuple[Hardware, list[str]]] = {}
    losses: dict[str, list[str]] = defaultdict(list)
    for name, group in cluster.nodes.items():
        old, view = remembered.get(name), hosts.get(name)
        if old and view:
            key = id(group), id(old), id(view)
            if key not in alike:
                alike[key] = _merge(group, old, view.hardware)
            settled[name], lost = alike[key]
            for loss in lost:
                losses[loss].append(name)
        elif known := old or (view and view.hardware):
            settled[name] = known
    remedy = "repair it, or declare what it has under nodes:"
    return SettledHardware(settled, {f"has {loss}; {remedy}": names for loss, names in losses.items()})


def _merge(group: NodeGroup, old: Hardware, new: Hardware) -> tuple[Hardware, list[str]]:
    """The new reading with whatever it has lost put back, and the words for each loss."""
    if new == old:
        return old, []
    merged, lost = new, []
    if new.cpus < old.cpus and not (group.sockets and group.cores_per_socket and group.threads_per_core):
        lost.append(f"{new.cpus} CPUs where it had {old.cpus}")
        merged = replace(old, memory=new.memory, gpus=new.gpus, cgroup=new.cgroup)
    shrunk = new.memory < usable_memory(old.memory)
    if shrunk and not group.memory:
        lost.append(f"{new.memory} MB of memory where it had {old.memory}")
    if new.memory <= old.memory * (1 + _MEMORY_NOISE) and not (shrunk and group.memory):
        merged = replace(merged, memory=old.memory)
    declared = group.gpus.count if group.gpus else None
    if len(new.gpus) < len(old.gpus) and (declared is None or declared > len(new.gpus)):
        lost.append(f"{len(new.gpus)} GPUs where it had {len(old.gpus)}")
        merged = replace(merged, gpus=old.gpus)
    return (old if merged == old else merged), lost


def shortfalls(group: NodeGroup, hardware: Hardware) -> Iterator[str]:
    """What the file declares and the host lacks."""
    cpus = (group.sockets or 1) * (group.cores_per_socket or 1) * (group.threads_per_core or 1)
    if cpus > hardware.cpus:
        yield f"{cpus} CPUs, but it has {hardware.cpus}"
    if group.memory and group.memory * (1 - NOMINAL_MEMORY_SLACK) > hardware.memory:
        yield f"{group.memory} MB of memory, but it has {hardware.memory}"
    # No card shows until its driver is installed.
    if group.gpus and (group.gpus.count or 0) > len(hardware.gpus) and (hardware.gpus or not group.gpus.driver):
        yield f"{group.gpus.count} GPUs, but it has {len(hardware.gpus)}"
