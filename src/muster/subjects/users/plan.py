"""What stops a run before it changes anything: ids that differ between hosts or clash, and too many users leaving."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from muster.plan.consent import Removal
from muster.plan.context import HostClass, PlanContext
from muster.plan.drift import recorded
from muster.plan.planner import Planner
from muster.subjects.users.config import users_of
from muster.subjects.users.identities import derived_id
from muster.subjects.users.resources import ROLE


class _Identity(NamedTuple):
    kind: str
    key: str
    name: str
    wanted: int
    found: int | None
    """None if the host lacks it."""


def _wanted_identities(hosts: HostClass) -> Iterator[_Identity]:
    state, reply = hosts.states[ROLE.name], hosts.view.reply
    for user in state.users:
        if user.uid is not None:
            yield _Identity("user", "uid", user.name, user.uid, reply["users"].get(user.name, {}).get("uid"))
    for group in state.groups:
        if group.gid is not None:
            yield _Identity("group", "gid", group.name, group.gid, reply["groups"].get(group.name, {}).get("gid"))


def _identities(hosts: HostClass) -> Iterator[str]:
    for kind, key, name, wanted, found in _wanted_identities(hosts):
        if found not in (None, wanted):
            yield (
                f"the {kind} {name} has {key} {found} here and {wanted} in the cluster. Muster renumbers nobody, "
                f"as files would change owner; change it with {kind}mod"
            )


def _clashing_ids(hosts: HostClass) -> Iterator[str]:
    """An id that is derived from a name may be another's too, and useradd would then fail half-way through a run."""
    by_id: dict[tuple[str, int], list[_Identity]] = defaultdict(list)
    for identity in _wanted_identities(hosts):
        by_id[identity.key, identity.wanted].append(identity)
    # A user's own group clashes along with the user, and needs no message of its own.
    reported = set()
    for (key, number), sharers in by_id.items():
        if len(sharers) == 1 or number in reported:
            continue
        if new := [one.name for one in sharers if one.found is None and number == derived_id(one.name)]:
            reported.add(number)
            names = " and ".join(one.name for one in sharers)
            yield f"{names} would share the {key} {number}; give {new[-1]} a {key} of its own in the file"


def _preflight(context: PlanContext) -> list[str]:
    return context.about_hosts(lambda hosts: (*_identities(hosts), *_clashing_ids(hosts)))


def _removals(context: PlanContext) -> Iterator[Removal]:
    """The controller's record counts where it has one: a host that has been away may list users who left long ago."""
    controller = context.observed.hosts.get(context.cluster.controller)
    own = recorded(controller, ROLE.name, "users") if controller else {}
    records = [own] if own else [recorded(hosts.view, ROLE.name, "users") for hosts in context.host_classes]
    existing = {name for record in records for name, user in record.items() if not user["system"]}
    yield Removal("users", existing, {user.name for user in users_of(context.cluster)})


PLANNER = Planner("users", preflight=_preflight, removals=_removals)
