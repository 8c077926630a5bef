"""slurmrestd can work only once slurmctld does, so it is started and tried after Slurm's files."""

from collections.abc import Mapping, Sequence

from muster.plan.feature import Feature
from muster.plan.model import HostTask, OnHosts, Phase, Plan, Step, Work
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.roles.rest import CHECK, ROLE, SERVICE
from muster.site.model import Cluster

_PATIENCE_SECONDS = 30


def _queries(cluster: Cluster) -> Mapping[str, Sequence[str]]:
    return {SERVICE: (CHECK,)} if cluster.config.rest else {}


def _plan(situation: Situation, transition: Transition) -> Plan:
    cluster = situation.cluster
    if not cluster.config.rest or not situation.observed.controller:
        return Plan()
    answer = situation.answers.get(SERVICE)
    failing = () if answer and answer.status == 0 else (cluster.controller,)
    controllers = (name for name in cluster.config.controller if name in situation.reachable)
    names = tuple(name for name in controllers if name in failing or not situation.reachable[name].is_active(SERVICE))
    if not names:
        return Plan()
    commands = [
        (f"start {SERVICE}", ("systemctl", "restart", SERVICE)),
        (f"get an answer from {SERVICE} (see `journalctl -u {SERVICE}`)", (CHECK, str(_PATIENCE_SECONDS))),
    ]
    stage = OnHosts(ROLE.name, dict.fromkeys(names, HostTask(None, {"run": commands})))
    step = Step("start", SERVICE, "does not answer a request with a token", names)
    return Plan(work=(Work(Phase.AFTER_SLURM, (step,), (stage,), (ROLE.name,)),))


FEATURE = Feature(ROLE.name, _plan, _queries)
