"""The ids of users and groups that config.yml gives none."""

from zlib import crc32

from muster.render.facts import Facts
from muster.render.resources import Group
from muster.site.model import Cluster
from muster.subjects.users.config import unix_groups_of

DERIVED_IDS = range(20_000, 60_000)
FIRST_ORDINARY_ID = 1000
_HOST_GROUPS = frozenset({"adm", "sudo", "wheel", "users", "video", "render", "docker", "systemd-journal"})


def derived_id(name: str) -> int:
    """From the name alone, so that hosts added later agree without anything being stored."""
    return DERIVED_IDS[crc32(name.encode()) % len(DERIVED_IDS)]


def site_group(cluster: Cluster, facts: Facts, name: str) -> Group:
    """A group that the file mentions. One that the distribution brings keeps each host's own id."""
    declared = next((group.gid for group in unix_groups_of(cluster) if group.name == name), None)
    if declared is None and (name in _HOST_GROUPS or facts.gids.get(name, FIRST_ORDINARY_ID) < FIRST_ORDINARY_ID):
        return Group(name, system=True)
    return Group(name, declared or facts.gids.get(name) or derived_id(name))
