"""CycleCloud's part of `destroy`: the cluster if Muster made it, and otherwise the arrays that it manages."""

from muster.clouds.cyclecloud.arrays import cluster_name, section
from muster.clouds.cyclecloud.plan.state import KEY, ArrayState
from muster.clouds.cyclecloud.plan.survey import Survey
from muster.clouds.cyclecloud.stages import remove_cluster
from muster.clouds.cyclecloud.status import Status, Unknown
from muster.plan.context import PlanContext
from muster.plan.model import LocalStage, Phase, Plan, Step, Work


def plan(context: PlanContext) -> Plan:
    """Not in Phase.DELETE, where a failure would have the run restore Slurm's files, which destroy never changes."""
    cluster, status = context.cluster, context.observed.observations.get(KEY)
    if isinstance(status, Unknown):
        return Plan(errors=(status.reason,))
    if not isinstance(status, Status) or not status.exists or section(cluster).scheduler == "existing":
        return Plan()
    name, array_state = cluster_name(cluster), ArrayState.from_dict(context.state.subject_state.get(KEY)).of(cluster)
    keep = {name.lower() for name in cluster.config.reconcile.keep}
    own = [
        array
        for key, array in status.arrays.items()
        if array.is_queue and (array_state.created or key in array_state.managed) and key not in keep
    ]
    if obstacles := [f"the node array {array.name} {array.obstacle()}" for array in own if array.obstacle()]:
        return Plan(refusals=tuple(obstacles))
    others = [array for array in status.arrays.values() if array not in own and not array.is_retired]
    foreign_nodes = set(status.running).difference(node for array in own for node in array.running)
    if array_state.created and not others and not foreign_nodes:
        step = Step("delete-cluster", name, "Muster made it in CycleCloud", removes=True)
        return Plan((Work(Phase.AFTER_DELETE, (step,), (LocalStage.of(remove_cluster),)),))
    steps, stage = Survey(cluster, context.facts, context.options, status, array_state).removal(
        own, "is managed by Muster"
    )
    note = f"the CycleCloud cluster {name} stays: Muster has no record of making it, or not of all that it holds"
    return Plan((Work(Phase.AFTER_DELETE, steps, (stage,)),) if own else (), notes=(note,))
