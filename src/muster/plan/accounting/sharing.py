"""A cluster that uses the main cluster's slurmdbd has the main cluster's munge key."""

from muster.plan import operations
from muster.plan.drift import found_file
from muster.plan.model import OnController, Phase, Plan, Step, Work
from muster.plan.situation import Situation
from muster.render.resources import File
from muster.render.roles import munge

_OWN_COPY = f"/var/lib/muster/secrets/{munge.KEY}"


def plan_key(situation: Situation) -> Plan:
    """The run gives the main cluster's key as a secret of the file. A run without that cluster uses the copy."""
    cluster, observed = situation.cluster, situation.observed
    key = observed.secrets.get(munge.KEY)
    if key is None or observed.controller is None or observed.controller.secrets.get(munge.KEY) == key:
        return Plan()
    file = File(munge.KEY_FILE, key)
    has_it = found_file(file, observed.hosts[cluster.controller]).get("digest") == file.digest
    if not has_it and situation.live and situation.live.jobs:
        way_out = f"run `muster rotate-key --cluster {cluster.name}`, which keeps them, and apply again"
        return Plan(refusals=(f"shared accounting needs the main cluster's munge key, and there are jobs; {way_out}",))
    step = Step("copy-secret", munge.KEY, "is the main cluster's, whose slurmdbd this cluster uses")
    keep = operations.run("/usr/bin/install", "-D", "-m", "600", munge.KEY_FILE, _OWN_COPY, doing="keep the key")
    return Plan(work=(Work(Phase.BEFORE_SLURM, (step,), (OnController((keep,)),) if has_it else (), ("always",)),))
