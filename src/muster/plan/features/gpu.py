"""What GPUs and the rules for jobs need beyond their roles."""

from collections import defaultdict
from collections.abc import Iterator

from muster.plan import operations
from muster.plan.feature import Feature
from muster.plan.gpu_driver import driver_swaps
from muster.plan.model import OnController, Pending, Phase, Plan, Step, Work
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render import job_hooks, job_tmp
from muster.render.facts import Host
from muster.render.gpu_driver import driver_packages
from muster.render.gpus import has_gpu_nodes
from muster.site import job_options
from muster.site.model import Cluster
from muster.slurm.hostlist import fold
from muster.slurm.version import SlurmVersion

_TMP_ROOTS = "tmp_roots"
_SHARDS_SPARE_MIG = SlurmVersion(23, 11)


def _has_shares(cluster: Cluster) -> bool:
    return any(group.gpus and group.gpus.shares for group in cluster.nodes.values())


def _mismatches(host: Host) -> Iterator[str]:
    gpus, cards = host.group.gpus if host.group else None, host.hardware.gpus if host.hardware else ()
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
    lost = (
        ("Prolog", policy.check_before_jobs, "GPUs are not checked before jobs", "prolog"),
        ("JobSubmitPlugins", policy.route_jobs, "GPU jobs are not routed", "job_submit"),
    )
    for option, choice, loss, key in lost if cluster.config.defaults == "muster" else ():
        if choice is None and job_options.is_taken(cluster, option) and has_gpu_nodes(cluster, situation.facts):
            yield f"{loss}, as slurm.{option} is set; name your script under {key}: to have both"


def _tmp_roots(situation: Situation) -> dict[str, list[str]] | None:
    """The nodes on each root other than the default."""
    cluster = situation.cluster
    roots: dict[str, list[str]] = defaultdict(list)
    for group in cluster.config.nodes:
        if group.tmp_root:
            roots[job_tmp.base_path(group)] += group.names
    return dict(roots) if job_options.has_private_tmp(cluster) else None


def _tmp_refusals(situation: Situation) -> Iterator[str]:
    """A running job's later steps would look for its /tmp under the new root."""
    roots, nodes = situation.facts.memory.get(_TMP_ROOTS), situation.cluster.nodes
    if roots is None or not job_options.has_private_tmp(situation.cluster):
        return
    old = {node: root for root, names in roots.items() for node in names}
    moved = {
        name for name, group in nodes.items() if job_tmp.base_path(group) != old.get(name, job_tmp.base_path(None))
    }
    if moved and not situation.live:
        yield f"tmp_root cannot change on {fold(moved)} while slurmctld does not answer; start it first"
    elif situation.live and (jobs := [job for job in situation.live.jobs if moved.intersection(job.nodes)]):
        busy = fold(moved.intersection(node for job in jobs for node in job.nodes))
        yield (
            f"tmp_root cannot change under the jobs on {busy} ({', '.join(job.id for job in jobs[:10])}); "
            "drain those nodes, and apply again when they are idle"
        )


def _remembering(situation: Situation) -> Iterator[Work]:
    hooks = job_hooks.queue_hooks(situation.cluster, situation.facts)
    wanted = (
        (job_hooks.MEMORY_KEY, {name: own._asdict() for name, own in hooks.items()} or None, "queues' job settings"),
        (_TMP_ROOTS, _tmp_roots(situation), "roots of jobs' /tmp"),
    )
    for key, value, subject in wanted:
        if value != situation.facts.memory.get(key):
            step = Step("remember", f"the {subject}", "so that a later change can spare the jobs that rely on them")
            yield Work(Phase.HOSTS, (step,), (OnController((operations.remember(key, value),)),), ("jobs", "hosts"))


def _plan(situation: Situation, transition: Transition) -> Plan:
    swaps = (
        Pending(fold(swap.hosts), (), f"waits for maintenance to swap the GPU driver for {', '.join(swap.packages)}")
        for swap in driver_swaps(situation)
    )
    return Plan(
        work=tuple(_remembering(situation)),
        pending=tuple(swaps),
        refusals=tuple(_tmp_refusals(situation)),
        errors=tuple(_errors(situation)),
        notes=tuple(_notes(situation)),
    )


FEATURE = Feature("gpu", _plan)
