"""What shares wait for, and exports that some clients could not mount."""

from muster.plan import shares
from muster.plan.feature import Feature
from muster.plan.model import Plan
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.render.shares import exported


def _plan(situation: Situation, transition: Transition) -> Plan:
    cluster = situation.cluster
    # A share's server knows neither the addresses of cloud nodes nor the hosts of another cluster.
    own = exported(cluster) if cluster.cloud_nodes else []
    mains = exported(cluster.main) if cluster.main else []
    closed = [share for share in own if "compute" in share.hosts]
    closed += [share for share in mains if share in cluster.config.storage]
    errors = (
        f"{share.server} would not let every node of {cluster.name} mount {share.path}; "
        "name their network in the share, as in clients: 10.0.0.0/16"
        for share in closed
        if not share.clients
    )
    return Plan(pending=tuple(shares.pending(situation)), errors=tuple(errors))


FEATURE = Feature("storage", _plan)
