"""A cluster that uses the main cluster's slurmdbd has the main cluster's munge key."""

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.drift import is_in_place
from muster.plan.model import ALWAYS, OnController, Phase, Plan, Step, Work
from muster.plan.state import SECRETS
from muster.render.resources import File
from muster.subjects.accounting.settings import server_of
from muster.subjects.munge import resources as munge

_OWN_COPY = f"{SECRETS}/{munge.KEY}"


def plan_key(context: PlanContext) -> Plan:
    """The run gives the main cluster's key as a secret of the file. A run without that cluster uses the copy."""
    cluster, observed = context.cluster, context.observed
    if server_of(cluster) is cluster or observed.controller is None:
        return Plan()
    file = File(munge.KEY_FILE, context.facts.secret(munge.KEY))
    has_it = is_in_place(file, observed.hosts[cluster.controller])
    if munge.KEY not in observed.secrets:
        # Without the main cluster the copy cannot be told from an old one, so no key is changed.
        if has_it:
            return Plan()
        return Plan(errors=(f"it needs the munge key of {server_of(cluster).name}; apply both clusters together",))
    if not file.data and context.running:
        return Plan(refusals=(f"its accounting is {server_of(cluster).name}'s, which has to be applied first",))
    if observed.controller.secrets.get(munge.KEY) == file.data:
        return Plan()
    if not has_it and context.live and context.live.jobs:
        remedy = f"run `muster rotate-key --cluster {cluster.name}`, which keeps them, and apply again"
        return Plan(refusals=(f"shared accounting needs the main cluster's munge key, and there are jobs; {remedy}",))
    step = Step("copy-secret", munge.KEY, "is the main cluster's, whose slurmdbd this cluster uses")
    keep = operations.run("/usr/bin/install", "-D", "-m", "600", munge.KEY_FILE, _OWN_COPY, doing="keep the key")
    return Plan(work=(Work(Phase.BEFORE_SLURM, (step,), (OnController((keep,)),) if has_it else (), ALWAYS),))
