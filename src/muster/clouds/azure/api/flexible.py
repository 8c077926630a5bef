"""Ethernet queues: a Flexible set, whose VMs are ordinary ones with names of Muster's choice."""

from collections.abc import Sequence
from typing import Any

from azure.core import MatchConditions
from azure.core.exceptions import AzureError, ResourceNotFoundError

from muster.clouds.azure import bodies
from muster.clouds.azure.api.arm import AT_ONCE, Arm, side_by_side
from muster.clouds.azure.api.errors import reason_for
from muster.clouds.azure.api.scale_sets import handle, unused_key
from muster.clouds.azure.names import NODE_TAG, VM, tags_of
from muster.clouds.pool import Pool

_WAVE = 2 * AT_ONCE


def start(arm: Arm, pool: Pool, nodes: Sequence[str], startup: str) -> dict[str, str]:
    key = unused_key()
    refused: dict[str, str] = {}
    for first in range(0, len(nodes), _WAVE):
        wave = nodes[first : first + _WAVE]
        outcomes = side_by_side(lambda node: _create(arm, pool, node, startup, key), wave)
        refused |= {node: outcome for node, outcome in zip(wave, outcomes, strict=True) if outcome}
        if outcomes[0] and all(outcomes):
            # The rest would fare no better, and would use up the subscription's request limit.
            return refused | dict.fromkeys(nodes[first + _WAVE :], outcomes[0])
    return refused


def _create(arm: Arm, pool: Pool, node: str, startup: str, key: str) -> str | None:
    place, machines = arm.place, arm.compute.virtual_machines
    name = place.name(node)
    body: Any = bodies.flexible_vm(place, pool, node, startup, key)
    try:
        machines.begin_create_or_update(
            place.group, name, body, match_condition=MatchConditions.IfMissing, polling=False
        )
        return None
    except AzureError as error:
        if getattr(error, "status_code", None) != 412:
            return reason_for(error)
    # Either this very request made it and the reply was lost, or the name is taken.
    try:
        found = machines.get(place.group, name).as_dict()
    except AzureError as error:
        return reason_for(error)
    if place.owns(found) and tags_of(found).get(NODE_TAG) == node:
        return None
    return f"a VM named {name} exists and is not this node's; remove it, or rename the queue"


def stop(arm: Arm, handles: Sequence[str]) -> dict[str, str]:
    machines, group = arm.compute.virtual_machines, arm.place.group
    own = {handle(vm): vm["name"] for vm in arm.listing(arm.place.collection(VM)) if arm.place.owns(vm)}

    def delete(wanted: str) -> str | None:
        try:
            machines.begin_delete(group, own[wanted], polling=False)
        except ResourceNotFoundError:
            pass
        except AzureError as error:
            return reason_for(error)
        return None

    present = [wanted for wanted in handles if wanted in own]
    return {wanted: outcome for wanted, outcome in zip(present, side_by_side(delete, present), strict=True) if outcome}
