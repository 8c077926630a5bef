"""Queues in which Slurm would refuse a job for their own settings. No test job may tell."""

from collections.abc import Iterator

from muster.plan.context import PlanContext
from muster.render.queues import distinct_definitions
from muster.schedulers.managed.safety.fit import DEFAULT_MEMORY, MOST_MEMORY, Offer, gres_count, limit
from muster.schedulers.managed.safety.needs import Details, amount
from muster.slurm.model import SlurmConfig
from muster.slurm.shape import layout, number


def _above_the_limit(offer: Offer, queue: str) -> str:
    """`sbatch --test-only` accepts this one."""
    (default, given), (most, allowed) = (offer.setting(queue, *keys) for keys in (DEFAULT_MEMORY, MOST_MEMORY))
    if (default, most) == ("DefMemPerCPU", "MaxMemPerNode") and amount(given) > limit(allowed):
        return f"a job that names no memory, as its {default}={given} is above {most}={allowed}; change one of the two"
    return ""


def _above_the_gpu_nodes(offer: Offer, queue: str) -> str:
    cpus, memory = (amount(offer.setting(queue, key)[1]) for key in ("DefCpuPerGPU", "DefMemPerGPU"))
    partition = offer.config.partitions[queue]
    if not (cpus or memory) or partition.sets:
        return ""
    nodes = [node for node in distinct_definitions(partition.nodes, offer.config.nodes) if gres_count(node, "gpu")]
    # Of a node without RealMemory, the size is not known yet.
    sizes = [(layout(node).cpus, number(node, "RealMemory")) for node in nodes]
    if sizes and all(own_memory and (cpus > own_cpus or memory > own_memory) for own_cpus, own_memory in sizes):
        needs = " and ".join(f"{size} {unit}" for size, unit in ((cpus, "CPUs"), (memory, "MB")) if size)
        return f"a job for one GPU, as none of its GPU nodes has {needs}; lower cpus_per_gpu or memory_per_gpu"
    return ""


def _without_memory(offer: Offer, queue: str) -> str:
    """Slurm gives such a job no memory, and then takes a step's from the job's."""
    own, common = (
        options.get("SelectTypeParameters", "")
        for options in (offer.config.partitions[queue].options, offer.config.settings)
    )
    if own and "memory" in common.lower() and "memory" not in own.lower():
        why = f"its SelectTypeParameters={own} counts no memory and the cluster's does"
        return f"every step of a job, as {why}; use CR_Core_Memory or CR_Socket_Memory"
    return ""


def errors(context: PlanContext) -> Iterator[str]:
    """A queue that is so already stops no other change."""
    before, after = (Offer(config or SlurmConfig(), Details()) for config in (context.running, context.desired))
    # A new cluster has its GPUs free for the test jobs.
    for check in (_above_the_limit, _without_memory, *([_above_the_gpu_nodes] if context.running else [])):
        for queue in after.config.partitions:
            if (refused := check(after, queue)) and not (queue in before.config.partitions and check(before, queue)):
                yield f"the queue {queue} would refuse {refused}"
