"""Pending jobs that would be stranded from outside Slurm's files: by a lower limit in accounting, or a lost group."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from muster.plan.context import PlanContext
from muster.plan.model import Phase, Plan
from muster.plan.observed import Job
from muster.plan.transition import Transition
from muster.render.queues import distinct_definitions
from muster.schedulers.managed.safety.fit import Offer
from muster.schedulers.managed.safety.needs import Needs, read_details
from muster.schedulers.managed.safety.refusals import refuse
from muster.slurm.shape import layout
from muster.slurm.times import parse_duration
from muster.subjects.accounting.config import accounting_of
from muster.subjects.accounting.fields import BUDGET
from muster.subjects.accounting.plan.database import read_database, read_groups
from muster.subjects.accounting.plan.declared import declared_records
from muster.subjects.accounting.plan.records import Fields, Key, Records, lineage
from muster.subjects.users.config import users_of
from muster.subjects.users.resources import ROLE as USERS


def plans(context: PlanContext, transition: Transition) -> Iterator[Plan]:
    if pending := [job for job in context.known_jobs if job.state == "PENDING"]:
        yield from _lower_limits(context, transition, pending)
        yield from _lost_groups(context, transition, pending)


def _exceeds(needs: Needs, fields: Fields) -> bool:
    asked: Mapping[str, float] = {
        "cpu": needs.cpus,
        "node": needs.nodes,
        "billing": needs.billing,
        "mem": needs.memory * (needs.cpus if needs.memory_is_per_cpu else needs.nodes),
        **{f"gres/{name.partition(':')[0]}": count for name, count in needs.gres},
    }
    # A job that names no time is given the limit.
    too_long = (parse_duration(fields.get("MaxWall", "unlimited")) or math.inf) < needs.seconds < math.inf
    minutes = needs.seconds / 60 if needs.seconds < math.inf else 1
    # No new period lets a job start that is larger than the whole budget, as an endless one is.
    factors = {"MaxTRESMins": minutes, "GrpTRESRunMins": minutes, BUDGET: needs.seconds / 60}

    def is_outside(field: str, limit: float) -> bool:
        column, _, resource = field.partition(":")
        wanted = asked[resource] * factors.get(column, 1) if asked.get(resource) else 0
        return wanted < limit if column == "MinTRES" else wanted > limit

    return (
        too_long
        or "0" in map(fields.get, ("GrpJobs", "MaxJobs", "MaxJobsPU", "MaxJobsPA"))
        or "RequiresReservation" in fields.get("Flags", "")
        or any(is_outside(name, float(value)) for name, value in fields.items() if "TRES" in name)
    )


def _default_accounts(records: Records) -> dict[str, str]:
    """Of each user. Unless one is named, it is the first that the user joins."""
    joined = {key.name: key.account for key in reversed(list(records)) if key.kind == "member"}
    return {user: records.get(Key("user", user), {}).get("DefaultAccount", first) for user, first in joined.items()}


def _over_limit(needs: Needs, records: Records, queue_qos: str) -> bool:
    own = Key("member", needs.user, needs.account), Key("qos", needs.qos), Key("qos", queue_qos.lower())
    return any(_exceeds(needs, records.get(key, {})) for key in (*own, *lineage(records, needs.account)))


def _lower_limits(context: PlanContext, transition: Transition, jobs: list[Job]) -> Iterator[Plan]:
    cluster, accounting = context.cluster, accounting_of(context.cluster)
    database = read_database(cluster, context.answers) if accounting else None
    enforced = "AccountingStorageEnforce" in transition.final.settings
    was_enforced = "AccountingStorageEnforce" in transition.before.settings
    if not accounting or not enforced or (was_enforced and not database):
        return
    live = database.records if database else {}
    declared = declared_records(cluster, accounting, read_groups(context.answers))
    coming = {**live, **{key: {**live.get(key, {}), **fields} for key, fields in declared.items()}}
    qos_before, qos_after = (
        {name: queue.options.get("QOS", "") for name, queue in config.partitions.items()}
        for config in (transition.before, transition.final)
    )
    if coming == live and was_enforced and qos_before == qos_after:
        return
    details, defaults = read_details(context.answers), _default_accounts(coming)

    @cache
    def fewest_cpus(queue: str) -> int:
        config = transition.before
        names = config.partitions[queue].nodes if queue in config.partitions else ()
        return min((layout(node).cpus for node in distinct_definitions(names, config.nodes)), default=1)

    def is_stranded(needs: Needs, job: Job) -> bool:
        # A job from before accounting has no account yet.
        needs = replace(needs, account=needs.account or defaults.get(needs.user, ""))
        if needs.is_exclusive:
            needs = replace(needs, cpus=max(needs.cpus, needs.nodes * min(map(fewest_cpus, job.queues))))
        was = was_enforced and all(_over_limit(needs, live, qos_before.get(queue, "")) for queue in job.queues)
        return not was and all(_over_limit(needs, coming, qos_after.get(queue, "")) for queue in job.queues)

    stranded = [job for job in jobs if any(is_stranded(needs, job) for needs in details.of(job) or ())]
    yield refuse(context, "lowering a limit or a budget in accounting", stranded, Phase.FOUNDATION)


def _lost_groups(context: PlanContext, transition: Transition, jobs: list[Job]) -> Iterator[Plan]:
    view = context.observed.hosts[context.cluster.controller]
    recorded = view.reply["manifest"]["roles"].get(USERS.name, {}).get("users", {})
    lost = {
        (user.name, group)
        for user in users_of(context.cluster)
        for group in recorded.get(user.name, {}).get("groups", ())
        if group not in user.groups
    }
    if not lost:
        return
    details = read_details(context.answers)
    left = {
        group: frozenset(user for user in members if (user, group) not in lost)
        for group, members in details.groups.items()
    }
    before, after = Offer(transition.final, details), Offer(transition.final, replace(details, groups=left))

    def is_stranded(needs: Needs, job: Job) -> bool:
        had, has = (any(offer.fits(needs, queue) for queue in job.queues) for offer in (before, after))
        return had and not has

    stranded = [job for job in jobs if any(is_stranded(needs, job) for needs in details.of(job) or ())]
    yield refuse(context, "taking a user out of a group that a queue admits", stranded)
