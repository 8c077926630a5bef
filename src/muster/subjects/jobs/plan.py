"""The settings that running jobs rely on. They are remembered, so that a later change can spare those jobs."""

from collections import defaultdict
from collections.abc import Iterator

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import OnController, Phase, Plan, Step, Work
from muster.plan.planner import Planner
from muster.plan.transition import Transition
from muster.slurm.hostlist import fold
from muster.subjects.jobs import hooks as job_hooks
from muster.subjects.jobs import job_options, private_tmp
from muster.subjects.jobs.config import tmp_root
from muster.text import some

_TMP_ROOTS = "tmp_roots"


def _tmp_roots(context: PlanContext) -> dict[str, list[str]] | None:
    """The nodes on each root other than the default."""
    cluster = context.cluster
    roots: dict[str, list[str]] = defaultdict(list)
    for group in cluster.config.nodes:
        if tmp_root(group):
            roots[private_tmp.base_path(group)] += group.names
    return dict(roots) if job_options.has_private_tmp(cluster) else None


def _tmp_refusals(context: PlanContext) -> Iterator[str]:
    """A running job's later steps would look for its /tmp under the new root."""
    roots, nodes = context.facts.subject_state.get(_TMP_ROOTS), context.cluster.nodes
    if roots is None or not job_options.has_private_tmp(context.cluster):
        return
    old = {node: root for root, names in roots.items() for node in names}
    moved = {
        name
        for name, group in nodes.items()
        if private_tmp.base_path(group) != old.get(name, private_tmp.base_path(None))
    }
    if moved and not context.live:
        yield f"tmp_root cannot change on {fold(moved)} while slurmctld does not answer; start it first"
    elif jobs := [job for job in context.known_jobs if moved.intersection(job.nodes)]:
        busy = fold(moved.intersection(node for job in jobs for node in job.nodes))
        yield (
            f"tmp_root cannot change under the jobs on {busy} ({some([job.id for job in jobs], 10)}); "
            "drain those nodes, and apply again when they are idle"
        )


def _remembering(context: PlanContext) -> Iterator[Work]:
    hooks = job_hooks.queue_hooks(context.cluster, context.facts)
    wanted = (
        (job_hooks.STATE_KEY, {name: own._asdict() for name, own in hooks.items()} or None, "queues' job settings"),
        (_TMP_ROOTS, _tmp_roots(context), "roots of jobs' /tmp"),
    )
    for key, value, subject in wanted:
        if value != context.facts.subject_state.get(key):
            step = Step("remember", f"the {subject}", "so that a later change can spare the jobs that rely on them")
            yield Work(Phase.HOSTS, (step,), (OnController((operations.remember(key, value),)),), ("jobs", "hosts"))


def _plan(context: PlanContext, transition: Transition) -> Plan:
    return Plan(work=tuple(_remembering(context)), refusals=tuple(_tmp_refusals(context)))


PLANNER = Planner("job_rules", _plan)
