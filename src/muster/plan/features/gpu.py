"""Where the file and the GPUs disagree, and which drivers wait for maintenance."""

from collections import defaultdict
from collections.abc import Iterator

from muster.plan.feature import Feature
from muster.plan.gpu_driver import driver_swaps
from muster.plan.model import Pending, Plan
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.facts import Host
from muster.render.gpu_driver import driver_packages
from muster.render.gpus import has_gpu_nodes
from muster.site import job_options
from muster.site.model import Cluster
from muster.slurm.hostlist import fold
from muster.slurm.version import SlurmVersion

_SHARDS_SPARE_MIG = SlurmVersion(23, 11)


def _has_shares(cluster: Cluster) -> bool:
    return any(group.gpus and group.gpus.shares for group in cluster.nodes.values())


def _mismatches(host: Host) -> Iterator[str]:
    gpus = host.group.gpus if host.group else None
    cards = host.hardware.gpus if host.hardware else ()
    if any(card.instances for card in cards) and host.slurm < _SHARDS_SPARE_MIG and _has_shares(host.cluster):
        yield f"Slurm {host.slurm} miscounts MIG instances in a cluster that has gpus.shares; remove that, or upgrade"
    if gpus is None:
        return
    if gpus.driver and not driver_packages(gpus, host.distribution):
        yield f"{host.distribution.name} has no {gpus.vendor} driver of its own; give gpus.driver a repository"
    if host.facts.lab or (gpus.driver and not cards):
        return
    if gpus.vendor and cards and cards[0].vendor != gpus.vendor:
        yield f"the file declares {gpus.vendor} GPUs, but it has {cards[0].vendor} ones; mend gpus.vendor"
    if gpus.usable and gpus.usable[-1] >= len(cards):
        yield f"gpus.usable names card {gpus.usable[-1]}, but it has {len(cards)} GPUs, counted from 0; mend the list"


def _errors(situation: Situation) -> Iterator[str]:
    found: dict[str, list[str]] = defaultdict(list)
    for hosts in situation.host_classes:
        for message in _mismatches(hosts.host):
            found[message] += hosts.names
    return (f"{fold(names)}: {message}" for message, names in found.items())


def _notes(situation: Situation) -> Iterator[str]:
    cluster, policy = situation.cluster, situation.cluster.config.gpu
    if cluster.config.defaults != "muster":
        return
    lost = (
        ("Prolog", policy.check_before_jobs, "GPUs are not checked before jobs", "prolog"),
        ("JobSubmitPlugins", policy.route_jobs, "GPU jobs are not routed", "job_submit"),
    )
    for option, choice, loss, key in lost:
        if choice is None and job_options.is_taken(cluster, option) and has_gpu_nodes(cluster, situation.facts):
            yield f"{loss}, as slurm.{option} is set; name your script under {key}: to have both"


def _plan(situation: Situation, transition: Transition) -> Plan:
    swaps = (
        Pending(fold(swap.hosts), (), f"waits for maintenance to swap the GPU driver for {', '.join(swap.packages)}")
        for swap in driver_swaps(situation)
    )
    return Plan(pending=tuple(swaps), errors=tuple(_errors(situation)), notes=tuple(_notes(situation)))


FEATURE = Feature("gpu", _plan)
