"""What rules a run out before anything is changed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from muster.plan.hardware import shortfalls
from muster.plan.situation import HostClass, Situation
from muster.render.identities import derived_id
from muster.render.layout import prefix
from muster.render.roles import users
from muster.site.distributions import DISTRIBUTIONS
from muster.slurm.hostlist import fold
from muster.slurm.version import OLDEST, can_join


def preflight(situation: Situation) -> tuple[str, ...]:
    found: dict[str, list[str]] = defaultdict(list)
    for hosts in situation.host_classes:
        for message in (*_system(situation, hosts), *_identities(hosts), *_clashing_ids(hosts)):
            found[message] += hosts.names
    for message, names in _hardware(situation):
        found[message] += names
    cluster = *_installation(situation), *_named_queues(situation), *_empty_start(situation)
    return (*cluster, *(f"{fold(names)}: {message}" for message, names in found.items()))


def _installation(situation: Situation) -> Iterator[str]:
    cluster, running = situation.cluster, situation.running
    if running and (name := running.settings.get("ClusterName", cluster.name).lower()) != cluster.name:
        yield (
            f"the cluster on {cluster.controller} is called {name}, not {cluster.name}. slurmctld would not start on "
            f"its saved state under another name; set name: {name} again"
        )
    program = situation.observed.controller.program if situation.observed.controller else ""
    if program and not program.startswith(f"{prefix(cluster)}/sbin/") and not cluster.config.packages.slurm.prefix:
        yield (
            f"{cluster.controller} runs {program}, which no package brought; set packages.slurm.prefix to "
            f"{program.rpartition('/sbin/')[0]}, and config_dir if its slurm.conf is not in etc there"
        )


def _named_queues(situation: Situation) -> Iterator[str]:
    """Those of --force and --move-jobs."""
    running, live, options = situation.running, situation.live, situation.options
    queues = {queue.name for queue in situation.cluster.queues}
    # In a later round, this run may have deleted them.
    if not situation.done:
        known = queues.union(running.partitions if running else (), live.partitions if live else ())
        for queue in sorted({*options.force, *options.move_jobs} - known):
            yield f"there is no queue {queue} to take jobs from; the queues are {', '.join(sorted(known))}"
    for queue in sorted(set(options.move_jobs.values()) - queues):
        yield f"jobs cannot move to {queue}, which the file does not declare"


def _empty_start(situation: Situation) -> Iterator[str]:
    """A controller that knows no jobs would end those that the nodes still run."""
    cluster, running, options = situation.cluster, situation.running, situation.options
    former = {name for view in situation.observed.hosts.values() for name in view.reply["manifest"]["controllers"]}
    starts_empty = former and not running and not options.adopt and options.job != "restore"
    if starts_empty and former.isdisjoint(cluster.config.controller):
        yield (
            f"these hosts belong to the controller {fold(former)}, and {cluster.controller} knows none of its jobs; "
            "name that controller again, or pass --adopt to start with an empty queue"
        )
    elif starts_empty and _was_wiped(situation):
        yield (
            f"{cluster.controller} has lost its cluster, which other hosts still run. Bring it back with "
            "`muster restore`, name a backup controller first, or pass --adopt to start with an empty queue"
        )


def _was_wiped(situation: Situation) -> bool:
    views = situation.observed.hosts.values()
    serving = any(view.is_active("slurmd") or view.is_active("slurmctld") for view in views)
    return serving and situation.state.began_bare is None


def _system(situation: Situation, hosts: HostClass) -> Iterator[str]:
    view, own, controller = hosts.view, hosts.host.slurm, situation.facts.version
    slurm = situation.cluster.config.packages.slurm
    elsewhere = "name a repository or a self-built prefix under packages.slurm"
    is_upgrade = view.installed_slurm and slurm.version and own < slurm.version and not slurm.prefix
    if view.distribution is None:
        supported = ", ".join(row.name for row in DISTRIBUTIONS)
        yield f"{view.reply['system']['title']} is not supported; reinstall it with one of {supported}, or later"
    elif slurm.prefix and not view.installed_slurm:
        yield f"there is no Slurm under {slurm.prefix}; install it there, or remove packages.slurm.prefix"
    elif own < OLDEST:
        yield f"Slurm {own} is too old; upgrade to {OLDEST} or later, or {elsewhere}"
    elif slurm.version and own != slurm.version and not is_upgrade:
        installed = "install it under the prefix first" if own < slurm.version else "Slurm cannot be downgraded"
        way_out = installed if view.installed_slurm else elsewhere
        yield f"the file asks for Slurm {slurm.version}, but the host has or is offered {own}; {way_out}"
    elif not can_join(own, controller):
        way_out = "upgrade the controller first" if own > controller else "upgrade this host"
        yield f"Slurm {own} cannot talk to the controller's {controller}; {way_out}, or {elsewhere}"


class _Identity(NamedTuple):
    kind: str
    key: str
    name: str
    wanted: int
    found: int | None
    """None if the host lacks it."""


def _wanted_identities(hosts: HostClass) -> Iterator[_Identity]:
    state, reply = hosts.states[users.ROLE.name], hosts.view.reply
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


def _hardware(situation: Situation) -> Iterator[tuple[str, list[str]]]:
    """What a host has lost since an earlier run is a fault of that host, and stops no other work."""
    if situation.options.lab:
        return
    nodes, hardware = situation.cluster.nodes, situation.facts.hardware
    alike: dict[tuple[int, int], list[str]] = defaultdict(list)
    for name in hardware:
        alike[id(nodes[name]), id(hardware[name])].append(name)
    for names in alike.values():
        for shortfall in shortfalls(nodes[names[0]], hardware[names[0]]):
            yield f"the file declares {shortfall}; mend the file, or the host", names
