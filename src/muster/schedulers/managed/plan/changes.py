"""What differs between two Slurm configurations, and what it takes to get from one to the other."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from muster.plan.model import Step
from muster.slurm.costs import Cost, node_list_cost, setting_cost
from muster.slurm.editing import redefined
from muster.slurm.hostlist import fold
from muster.slurm.model import Partition, SlurmConfig
from muster.slurm.version import SlurmVersion

_SCHEDULING_ONLY = frozenset({"Features", "Weight"})
"""Node options that every release takes on a reconfigure."""


class Change(NamedTuple):
    step: Step
    cost: Cost


def changes(before: SlurmConfig, after: SlurmConfig, version: SlurmVersion) -> list[Change]:
    found = [*_queues(before, after), *_nodes(before, after, version)]
    if not before.settings:
        return found
    if _places(before) != _places(after):
        found.append(
            Change(Step("change-topology", "topology.conf", "switches or their nodes differ"), Cost.RECONFIGURE)
        )
    if before.shared_gres != after.shared_gres:
        step = Step("change-setting", "gres.conf", "the lines for dynamic nodes differ")
        found.append(Change(step, node_list_cost(version)))
    if before.power_actions != after.power_actions:
        found.append(Change(Step("change-setting", "PowerAction", "its lines differ"), Cost.RECONFIGURE))
    found += _settings("slurm", _with_controllers(before), _with_controllers(after), version)
    if after.controllers[:1] and before.controllers and after.controllers[0] not in before.controllers:
        step = Step("change-controller", after.controllers[0], "every slurmd has to learn where it is")
        found.append(Change(step, Cost.RESTART_ALL))
    return found + list(_settings("cgroup", before.cgroup, after.cgroup, version))


def _with_controllers(config: SlurmConfig) -> dict[str, str]:
    return {"SlurmctldHost": ",".join(config.controllers), **config.settings}


def differences(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """For each key that differs, the words for it."""
    keys = (key for key in {**old, **new} if old.get(key) != new.get(key))
    return {key: f"{old.get(key, 'unset')} -> {new.get(key, 'unset')}" for key in keys}


def in_words(found: Mapping[str, str]) -> str:
    return ", ".join(f"{key} {words}" for key, words in found.items())


def _settings(
    scope: Literal["slurm", "cgroup"], old: Mapping[str, str], new: Mapping[str, str], version: SlurmVersion
) -> Iterator[Change]:
    for key, words in differences(old, new).items():
        yield Change(Step("change-setting", key, words), setting_cost(scope, key, old.get(key), new.get(key), version))


def _places(config: SlurmConfig) -> dict[str, tuple[frozenset[str], frozenset[str]]]:
    return {name: (frozenset(switch.nodes), frozenset(switch.switches)) for name, switch in config.switches.items()}


def _queue_step(name: str, old: Partition, new: Partition) -> Step | None:
    found = differences(old.options, new.options)
    had, has = set(old.nodes), set(new.nodes)
    members = [f"{verb} {fold(nodes)}" for verb, nodes in (("gains", has - had), ("loses", had - has)) if nodes]
    if not found and not members:
        return None
    return Step("change-queue", name, ", ".join(filter(None, [*members, in_words(found)])))


def _queues(before: SlurmConfig, after: SlurmConfig) -> Iterator[Change]:
    for name, queue in after.partitions.items():
        old = before.partitions.get(name)
        if old is None:
            yield Change(
                Step("add-queue", name, f"is declared, with {fold(queue.nodes) or 'no node'}"), Cost.RECONFIGURE
            )
        elif old != queue and (step := _queue_step(name, old, queue)):
            yield Change(step, Cost.RECONFIGURE)
    for name in before.partitions:
        if name not in after.partitions:
            yield Change(Step("delete-queue", name, "is not declared, and has no job", removes=True), Cost.RECONFIGURE)


def _nodes(before: SlurmConfig, after: SlurmConfig, version: SlurmVersion) -> Iterator[Change]:
    cost = node_list_cost(version)
    if added := after.nodes.keys() - before.nodes.keys():
        yield Change(Step("add-node", fold(added), "is declared"), cost)
    if removed := before.nodes.keys() - after.nodes.keys():
        yield Change(Step("delete-node", fold(removed), "is not declared, and has no job", removes=True), cost)
    for (old, new), names in redefined(before, after).items():
        found = differences(dict(old.options), dict(new.options))
        light = found.keys() <= _SCHEDULING_ONLY and old.gres == new.gres
        step = Step("change-node", fold(names), in_words(found) or "its devices differ")
        # No release listens on another port after a reconfigure.
        yield Change(step, Cost.RESTART_ALL if "Port" in found else Cost.RECONFIGURE if light else cost)
    for old_names, new_names in ((before.addresses, after.addresses), (before.hostnames, after.hostnames)):
        if moved := differences(old_names, new_names).keys() - added - removed:
            yield Change(Step("change-node", fold(moved), "its address differs"), cost)
