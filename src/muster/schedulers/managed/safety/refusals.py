"""Changes of which no part can wait by itself. They are refused while jobs are in their way."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from muster.plan.context import PlanContext
from muster.plan.drains import MISSED_APPLY, Drains
from muster.plan.jobs import cancel_work, listed
from muster.plan.model import Phase, Plan
from muster.plan.observed import Job, hosts_in
from muster.plan.transition import Transition
from muster.schedulers.managed.safety import settings
from muster.schedulers.managed.safety.holds import may_end
from muster.slurm.catalog import lookup
from muster.slurm.editing import redefined
from muster.slurm.hostlist import fold
from muster.subjects.munge.resources import KEY, KEY_FILE, NEXT_KEY

_ALSO_ON_HOSTS = ("AuthInfo", "PluginDir", "CommunicationParameters")
"""Accounting's own files have these, and would get ahead of slurm.conf."""


def refuse(context: PlanContext, what: str, jobs: Sequence[Job], phase: Phase = Phase.BEFORE_SLURM) -> Plan:
    if not jobs or may_end(context, jobs):
        return Plan(work=tuple(cancel_work(jobs, phase)))
    remedy = "Apply it when they have ended, or pass --force for each queue whose jobs may be ended"
    return Plan(refusals=(f"{what} could end or strand {listed([job.id for job in jobs])}. {remedy}",))


def plans(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    if context.known_jobs:
        for check in (_unknown_options, _settings_of_hosts, _new_controller, _new_machines, _new_key, _left_behind):
            yield from check(context, transition)


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    return {key for key, _ in old.items() ^ new.items()}


def _unknown_options(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    """Those of queues and nodes. Any other costs as much as a change that ends jobs."""
    before, desired = transition.before, context.desired
    queues = ((before.partitions.get(name), queue) for name, queue in desired.partitions.items())
    found = {
        key
        for old, new in queues
        for key in (_differing(old.options, new.options) if old else ())
        if not lookup("partition", key)
    }
    for old_node, new_node in redefined(before, desired):
        found.update(
            key for key in _differing(dict(old_node.options), dict(new_node.options)) if not lookup("node", key)
        )
    if found:
        yield refuse(context, f"changing {', '.join(sorted(found))}, which Muster does not know,", context.known_jobs)


def _settings_of_hosts(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    # A configless node has the controller's port in its unit.
    keys = (*_ALSO_ON_HOSTS, *(["SlurmctldPort"] if context.cluster.config.configless else []))
    for hold in settings.holds(context, transition.before):
        if hold.part.kind == "slurm" and hold.part.target in keys and not hold.is_forced(context):
            yield refuse(context, f"changing {hold.part.target}", hold.jobs)


def _new_controller(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    old, new = transition.before.controllers, context.desired.controllers
    if old and new[0] not in old:
        hosts, jobs = settings.stale_hosts(context, cloud_too=True)
        yield refuse(context, f"a new address of the controller, which {fold(hosts)} cannot be told,", jobs)


def _new_machines(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    """A slurmd that registers without the node's jobs ends them."""
    before, desired, live = transition.before, context.desired, context.live
    moved = {*_differing(before.addresses, desired.addresses), *_differing(before.hostnames, desired.hostnames)}
    replaced = {
        name
        for name in moved.intersection(context.reachable, live.nodes if live else ())
        if live and not live.nodes[name].problem and not context.reachable[name].is_active("slurmd")
    }
    if jobs := [job for job in context.known_jobs if replaced.intersection(job.nodes)]:
        yield refuse(context, f"giving the name {fold(replaced)} to another machine", jobs)


def _new_key(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    """The hosts agree on another munge key than Muster has, as after a rotation by hand."""
    secrets = context.facts.secrets
    found = {(view.reply["paths"].get(KEY_FILE) or {}).get("digest") for view in set(context.reachable.values())}
    is_agreed = KEY in secrets and NEXT_KEY not in secrets and len(found) == 1 and found != {None}
    if is_agreed and found != {sha256(secrets[KEY]).hexdigest()}:
        hosts, jobs = settings.stale_hosts(context, cloud_too=True)
        yield refuse(context, f"putting Muster's munge key back, which {fold(hosts)} cannot be given,", jobs)


def _left_behind(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    """A host that has left the file never catches up, so its drain would stay. A dead one must be free to leave."""
    live, before = context.live, transition.before
    leaving = transition.leaving.nodes - context.state.leaving.nodes
    if not (live and leaving):
        return
    drained = leaving.intersection(Drains(context).drained_for(MISSED_APPLY))
    behind = {name for name in drained if "NOT_RESPONDING" not in live.nodes[name].states}
    waiting: set[str] = set()
    for item in transition.pending if behind else ():
        if item.target in transition.leaving.queues:
            needs_them = behind.issuperset(before.partitions[item.target].nodes)
        else:
            needs_them = not behind.isdisjoint(hosts_in(item.target))
        waiting.update(item.jobs if needs_them else ())
    if jobs := [job for job in context.known_jobs if job.id in waiting and job.state == "PENDING"]:
        yield refuse(context, f"removing {fold(behind)}, which is drained until an apply has caught it up,", jobs)
