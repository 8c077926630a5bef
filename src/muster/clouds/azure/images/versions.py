"""A gallery version's tags, and its REST body as a Version."""

from collections.abc import Mapping
from typing import Any

from muster.clouds.azure.names import tags_of
from muster.subjects.images.versions import Replica, Version, region_name

FINGERPRINT_TAG = "muster-fingerprint"
STATE_TAG = "muster-state"
UNTESTED = "untested"
_DEAD = ("Failed", "Deleting")


def read_version(body: Mapping[str, Any]) -> Version:
    properties, tags = body.get("properties") or {}, tags_of(body)
    profile = properties.get("publishingProfile") or {}
    summary = (properties.get("replicationStatus") or {}).get("summary") or ()
    states = {region_name(entry["region"]): entry.get("state") or "Unknown" for entry in summary}
    regions = {}
    for target in profile.get("targetRegions") or [{"name": body.get("location", "")}]:
        name, excluded = region_name(target["name"]), target.get("excludeFromLatest")
        if excluded is None:
            excluded = profile.get("excludeFromLatest")
        regions[name] = Replica(bool(excluded), states.get(name, ""))
    dead = properties.get("provisioningState") in _DEAD
    return Version(body["name"], tags.get(FINGERPRINT_TAG, ""), regions, dead, tags.get(STATE_TAG) == UNTESTED)
