"""Queues in which Slurm would refuse a job that asks for nothing. `sbatch --test-only` accepts this one."""

from collections.abc import Iterator

from muster.plan.context import PlanContext
from muster.schedulers.managed.safety.fit import DEFAULT_MEMORY, MOST_MEMORY, Offer, limit
from muster.schedulers.managed.safety.needs import Details, amount
from muster.slurm.model import SlurmConfig


def _above_their_limit(config: SlurmConfig) -> dict[str, str]:
    offer, found = Offer(config, Details()), {}
    for queue in config.partitions:
        (default, given), (most, allowed) = (offer.setting(queue, *keys) for keys in (DEFAULT_MEMORY, MOST_MEMORY))
        if (default, most) == ("DefMemPerCPU", "MaxMemPerNode") and amount(given) > limit(allowed):
            found[queue] = f"its {default}={given} is above {most}={allowed}"
    return found


def errors(context: PlanContext) -> Iterator[str]:
    """A queue that is so already stops no other change."""
    known = _above_their_limit(context.running or SlurmConfig())
    for queue, why in _above_their_limit(context.desired).items():
        if queue not in known:
            yield f"the queue {queue} would refuse a job that names no memory, as {why}; change one of the two"
