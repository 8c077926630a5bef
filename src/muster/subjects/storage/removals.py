"""The shares that leave, for the guard against mass removals."""

from collections.abc import Iterator

from muster.plan.consent import Removal
from muster.plan.context import PlanContext
from muster.plan.drift import recorded
from muster.subjects.storage import exports, mounts, shares
from muster.subjects.storage.config import storage_of


def removals(context: PlanContext) -> Iterator[Removal]:
    declared, classes = storage_of(context.cluster), context.host_classes
    paths = {share.path for share in declared}
    commands = (name for hosts in classes for name in recorded(hosts.view, mounts.ROLE.name, "commands"))
    mounted = {name.removeprefix(mounts.MOUNT) for name in commands if name.startswith(mounts.MOUNT)}
    exported = {name for hosts in classes for name in recorded(hosts.view, exports.ROLE.name, "directories")}
    # One that no host of this run would mount may be in place on the others.
    unseen = paths.difference(share.path for hosts in classes for share in shares.mounted(hosts.host))
    elsewhere = unseen if len(context.reachable) < len(context.cluster.hosts) else set()
    kept = (mounted | exported | elsewhere) & paths
    yield Removal("shares", mounted | kept, paths)
    # A server may be the only host that knows of a share.
    yield Removal("exports", exported | kept, paths.union(share.folder for share in declared))
