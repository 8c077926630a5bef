"""Somebody else's resources in an Azure stand-in, and a look at all that it has."""

from muster.clouds.azure.names import SCALE_SET, type_of
from muster.text import name_of


def add_foreign_sets(control, group):
    """One with no tag and one of another cluster, each made for a queue named work. Gives them as they are shown."""
    flexible = {"orchestrationMode": "Flexible", "singlePlacementGroup": False}
    tags = {"untagged": {"muster-queue": "work"}, "other-work": {"muster-cluster": "other", "muster-queue": "work"}}
    sets = {
        f"{group}/providers/{SCALE_SET}/{name}": {"location": "eastus", "tags": own, "properties": flexible}
        for name, own in tags.items()
    }
    control.command("provide", resources=sets)
    return {name: item for name, item in resources(control, SCALE_SET).items() if name in tags}


def resources(control, kind):
    return {name_of(item["id"]): item for item in control.command("resources") if type_of(item["id"]) == kind}


def writes(control):
    """Since the last look at its requests."""
    changing = (served for served in control.requests() if served.method != "GET" and "/oauth2/" not in served.path)
    return [(served.method, served.path) for served in changing]
