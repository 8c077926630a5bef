"""From Slurm 24.11, slurmctld stops if the id that it saved beside its name is not the database's."""

from collections.abc import Sequence

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import OnController, Phase, Plan, Step, Work
from muster.render import layout
from muster.site.model import Cluster
from muster.subjects.accounting.config import accounting_of
from muster.subjects.accounting.plan.database import read_database
from muster.subjects.accounting.settings import storage_settings

_QUERY = "accounting saved name"


def _path(cluster: Cluster) -> str:
    return f"{layout.slurm_path(cluster, 'StateSaveLocation')}/clustername"


def _as_slurm(cluster: Cluster, *argv: str) -> tuple[str, ...]:
    """Root may be nobody on a shared folder."""
    return "/usr/sbin/runuser", "--user", layout.slurm_user(cluster), "--", *argv


def queries(cluster: Cluster) -> dict[str, Sequence[str]]:
    return {_QUERY: ("cat", _path(cluster))} if accounting_of(cluster) else {}


def plan_id(context: PlanContext) -> Plan:
    """A controller that joins a database forgets its id, and takes the database's as it restarts."""
    cluster, running = context.cluster, context.running
    answers = context.answers
    if _QUERY not in answers or "|" not in answers[_QUERY].output:
        return Plan()
    database = read_database(cluster, answers)
    joined = running and running.settings.items() >= storage_settings(cluster).items()
    if joined and (database is None or database.registered):
        return Plan()
    step = Step("write-file", _path(cluster), "slurmctld takes the id that the database gives it")
    forget = operations.run(*_as_slurm(cluster, "sed", "-i", "s/|.*//", _path(cluster)), doing="clear the cluster's id")
    return Plan(work=(Work(Phase.BEFORE_SLURM, (step,), (OnController((forget,)),), ("accounting", "slurm")),))
