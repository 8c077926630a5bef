"""A daemon drops the requests that reach it as it restarts, unless its host can hold them back with nft."""

from collections.abc import Iterator, Sequence

from muster.plan.context import PlanContext
from muster.plan.model import Step
from muster.slurm.costs import RECONFIGURE_RESTARTS
from muster.slurm.hostlist import fold

_PACKAGE = "nftables"


def warnings(context: PlanContext, steps: Sequence[Step]) -> Iterator[str]:
    if not any(job.nodes for job in context.known_jobs):
        return
    actions = ("restart", "reconfigure") if context.facts.version < RECONFIGURE_RESTARTS else ("restart",)
    dropping = (step for step in steps if step.action in actions and step.target in ("slurmctld", "slurmd"))
    exposed = {name for step in dropping for name in step.hosts}
    exposed &= {name for hosts in context.host_classes if _PACKAGE in hosts.view.lacks for name in hosts.names}
    exposed -= {name for step in steps if step.target == _PACKAGE for name in step.hosts}
    if exposed:
        yield (
            f"{fold(exposed)}: without nft, an srun that a job starts at the moment of a restart or reconfigure "
            f"can fail; add {_PACKAGE} to packages.extra"
        )
