"""slurmrestd can work only once slurmctld does, so it is started and tried after Slurm's files."""

from collections.abc import Mapping, Sequence

from muster.plan.context import PlanContext
from muster.plan.model import HostTask, OnHosts, Phase, Plan, Step, Work
from muster.plan.planner import Planner
from muster.plan.transition import Transition
from muster.site.model import Cluster
from muster.subjects.rest.config import rest_of
from muster.subjects.rest.resources import CHECK, ROLE, SERVICE

_TIMEOUT_SECONDS = 30


def _queries(cluster: Cluster) -> Mapping[str, Sequence[str]]:
    return {SERVICE: (CHECK,)} if rest_of(cluster) else {}


def _plan(context: PlanContext, transition: Transition) -> Plan:
    cluster = context.cluster
    if not rest_of(cluster) or not context.observed.controller:
        return Plan()
    answer = context.answers.get(SERVICE)
    failing = () if answer and answer.status == 0 else (cluster.controller,)
    controllers = (name for name in cluster.config.controller if name in context.reachable)
    names = tuple(name for name in controllers if name in failing or not context.reachable[name].is_active(SERVICE))
    if not names:
        return Plan()
    commands = [
        (f"start {SERVICE}", ("systemctl", "restart", SERVICE)),
        (f"get an answer from {SERVICE} (see `journalctl -u {SERVICE}`)", (CHECK, str(_TIMEOUT_SECONDS))),
    ]
    stage = OnHosts(ROLE.name, dict.fromkeys(names, HostTask(None, {"run": commands})))
    step = Step("start", SERVICE, "does not answer a request with a token", names)
    return Plan(work=(Work(Phase.AFTER_SLURM, (step,), (stage,), (ROLE.name,)),))


PLANNER = Planner(ROLE.name, _plan, _queries)
