"""Azure's part of `destroy`: all that carries the cluster's tag, and nothing else."""

from collections.abc import Iterable

from muster.plan.azure.survey import Survey
from muster.plan.model import Locally, Phase, Plan, Step, Work
from muster.render.azure import names
from muster.render.azure.names import HOST_TAG, Json, Place, name_of, tags_of, type_of

NOUNS = {
    kind.lower(): noun
    for kind, noun in (
        (names.SCALE_SET, "scale-set"),
        (names.ASSIGNMENT, "role-assignment"),
        (names.ROLE, "role"),
        ("Microsoft.Compute/galleries/images/versions", "image-version"),
        ("Microsoft.Compute/galleries/images", "image"),
        ("Microsoft.Compute/galleries", "gallery"),
        (names.VM, "vm"),
        ("Microsoft.Compute/disks", "disk"),
        (names.NIC, "interface"),
        (names.FIREWALL, "firewall"),
        (names.NETWORK, "network"),
        (names.NAT, "gateway"),
        (names.PUBLIC_IP, "address"),
        (names.GROUP, "resource-group"),
    )
}
"""What a step calls each type, by its name in lower case. Each comes before those that it depends on."""
_ALONG = {"scale-set": "; its VMs go with it", "vm": "; its system disk and all on it go with it"}


def deletion(ids: Iterable[str], reason: str) -> tuple[tuple[Step, ...], Locally]:
    ids = list(ids)
    waves = {noun: [item for item in ids if type_of(item).lower() == kind] for kind, noun in NOUNS.items()}
    steps = (
        Step(f"delete-{noun}", name_of(item), reason + _ALONG.get(noun, ""), removes=True)
        for noun, wave in waves.items()
        for item in wave
    )
    return tuple(steps), Locally("muster.backends.azure.reconcile:remove", {"waves": [*filter(None, waves.values())]})


def has_host(place: Place, survey: Survey, host: str) -> bool:
    vms = (item for item in survey.resources if type_of(item["id"]).lower() == names.VM.lower())
    return any(place.owns(vm) and tags_of(vm).get(HOST_TAG) == host for vm in vms)


def plan(place: Place, survey: Survey) -> Plan:
    own_sets = [live for live in survey.sets.values() if live.ours]
    if obstacles := tuple(f"the scale set {live.name} {live.obstacle}" for live in own_sets if live.obstacle):
        return Plan(refusals=obstacles)
    going = [item for item in survey.resources if place.owns(item) and type_of(item["id"]).lower() in NOUNS]
    staying = [item for item in survey.resources if item not in going and not _goes_with(item, going)]
    # Deleting a gallery would take others' images along.
    holding = [item for item in going if any(_is_inside(other, item) for other in staying)]
    ids = [item["id"] for item in going if item not in holding and not _goes_with(item, going)]
    notes = [f"{item['name']} stays: it holds what is not this cluster's" for item in holding]
    notes += [f"{item['name']} stays: Muster makes no {item['type']}" for item in staying if place.owns(item)]
    if survey.group and place.owns(survey.group):
        if staying:
            notes.append(
                f"the resource group {place.group} stays, as it holds others' resources, such as {staying[0]['name']}"
            )
        else:
            ids.append(place.id)
    steps, stage = deletion([*survey.rights, *ids], "belongs to this cluster")
    return Plan((Work(Phase.TIDY, steps, (stage,), final=True),) if steps else (), notes=tuple(notes))


def _is_inside(item: Json, parent: Json) -> bool:
    return bool(item["id"].lower().startswith(f"{parent['id'].lower()}/"))


def _goes_with(item: Json, going: Iterable[Json]) -> bool:
    """A VM's system disk or extension. A data disk that somebody attached is only detached."""
    vms = [vm for vm in going if type_of(vm["id"]).lower() == names.VM.lower()]
    system_disk_of = (item.get("managedBy") or "").lower() if "_osdisk" in item["name"].lower() else ""
    return any(_is_inside(item, vm) or vm["id"].lower() == system_disk_of for vm in vms)
