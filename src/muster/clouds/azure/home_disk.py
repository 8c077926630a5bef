"""Mounts the controller's disk for /home."""

from muster.clouds.azure.config import azure_of
from muster.render.facts import Host
from muster.render.resources import Command, Package, RoleState
from muster.render.role import Role
from muster.render.templates import fill
from muster.subjects.storage.config import storage_of
from muster.subjects.storage.shares import BIND

LUN = 0
_LABEL = "muster-home"


def _state(host: Host) -> RoleState | None:
    cluster, azure = host.cluster, azure_of(host.cluster)
    if not (azure and azure.bootstrap and azure.bootstrap.home_disk and host.name == cluster.controller):
        return None
    # In a lab, the folder that stands in for a share lies on top of the disk.
    is_covered = any(share.path == "/home" and share.type == BIND for share in storage_of(cluster))
    source = f"$(findmnt {'--first-only ' * is_covered}-no SOURCE /home)"
    check = "sh", "-c", f'test "$(blkid -po value -s LABEL "{source}")" = "$0"', _LABEL
    script = fill(cluster, "azure/home-disk.sh", lun=LUN, label=_LABEL)
    mounting = Command("put /home on its own disk", check, ("sh", "-c", script))
    return RoleState(packages=(Package("e2fsprogs"),), commands=(mounting,))


ROLE = Role("home_disk", _state, is_foundation=True, can_roll_back=False, touches_jobs=False)
