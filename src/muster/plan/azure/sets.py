"""The scale sets that the file asks for, and how the live ones come to match."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace

from muster.plan.azure import quota
from muster.plan.azure.quota import Demand
from muster.plan.azure.survey import LiveSet, Survey, plain
from muster.plan.model import Locally, Plan, Stage, Step
from muster.render.azure import azure_queues, bodies, place_of
from muster.render.azure.names import DEMAND_TAG, LAYOUT_TAG, Json
from muster.render.facts import Facts
from muster.render.pools import pool
from muster.site.model import Cluster, Queue

ACTIONS = "muster.backends.azure.reconcile"


def wanted_sets(cluster: Cluster) -> dict[str, Queue]:
    place = place_of(cluster)
    return {
        place.set_name(queue.name, group): queue
        for queue in azure_queues(cluster)
        if queue.nodes
        for group in [*range(len(queue.placement_groups))] or [None]
    }


def unchecked(cluster: Cluster, sets: Mapping[str, LiveSet]) -> list[Demand]:
    """What queues ask for that their sets were not made for."""
    wanted = ((sets.get(name), Demand.of(queue)) for name, queue in wanted_sets(cluster).items())
    return list(
        dict.fromkeys(demand for live, demand in wanted if not live or live.tags.get(DEMAND_TAG) != str(demand))
    )


def obstacles(cluster: Cluster, survey: Survey) -> Plan:
    region, errors = place_of(cluster).region, []
    for name, queue in wanted_sets(cluster).items():
        live = survey.sets.get(name)
        if live and not live.ours:
            errors.append(
                f"the queue {queue.name} needs the scale set {name}, which exists without this cluster's tag, so "
                "Muster leaves it alone; rename the queue, or remove that set"
            )
        elif live and plain(live.region) != region:
            errors.append(f"the scale set {name} is in {live.region}, and cannot move to {region}; rename its queue")
    errors += [f"Azure has no subnet {subnet}; correct the name, or make it" for subnet in survey.missing_subnets]
    found = quota.check(unchecked(cluster, survey.sets), survey.offer) if survey.offer else Plan()
    return replace(found, errors=(*errors, *found.errors))


def changes(cluster: Cluster, facts: Facts, survey: Survey) -> tuple[tuple[Step, ...], tuple[Stage, ...]]:
    found = list(_changes(cluster, facts, survey))
    stage = Locally(f"{ACTIONS}:shape", {"sets": [request for _, request in found]})
    return tuple(step for step, _ in found), (stage,) if found else ()


def _changes(cluster: Cluster, facts: Facts, survey: Survey) -> Iterator[tuple[Step, Json]]:
    place = place_of(cluster)
    for name, queue in wanted_sets(cluster).items():
        wanted, live, demand = pool(cluster, queue, facts), survey.sets.get(name), Demand.of(queue)
        tags = bodies.set_tags(place, wanted) | {DEMAND_TAG: str(demand)}
        if live is None:
            request = {"name": name, "pool": asdict(wanted), "tags": tags, "change": "create"}
            yield Step("add-scale-set", name, f"for the queue {queue.name}, up to {demand}"), request
            continue
        # Only the controller may make a set anew: it holds the lock that keeps nodes from starting meanwhile.
        remade = tags.pop(LAYOUT_TAG, None) != live.tags.get(LAYOUT_TAG)
        modelled = bool(wanted.groups) and not remade
        resized = modelled and live.size.lower() != wanted.vm_size.lower()
        if live.ours and (resized or any(live.tags.get(key.lower()) != value for key, value in tags.items())):
            request = {"name": name, "pool": asdict(wanted), "tags": tags, "change": "model" if modelled else "tags"}
            when = "once its old VMs are gone" if remade else "for new nodes"
            yield Step("change-scale-set", name, f"up to {demand}, with the queue's present settings {when}"), request
