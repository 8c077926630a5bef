"""What rules a run out before anything is changed."""

from collections import defaultdict
from collections.abc import Iterator

from muster.plan.hardware import shortfalls
from muster.plan.situation import HostClass, Situation
from muster.render.layout import prefix
from muster.render.roles import users
from muster.site.distributions import DISTRIBUTIONS
from muster.slurm.hostlist import fold
from muster.slurm.version import OLDEST, can_join


def preflight(situation: Situation) -> tuple[str, ...]:
    found: dict[str, list[str]] = defaultdict(list)
    for hosts in situation.host_classes:
        for message in (*_system(situation, hosts), *_identities(hosts)):
            found[message] += hosts.names
    for message, names in _hardware(situation):
        found[message] += names
    return (*_cluster(situation), *(f"{fold(names)}: {message}" for message, names in found.items()))


def _cluster(situation: Situation) -> Iterator[str]:
    cluster, running, options = situation.cluster, situation.running, situation.options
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
    queues = {queue.name for queue in cluster.queues}
    if not situation.done:
        known = (
            queues
            | set(running.partitions if running else ())
            | set(situation.live.partitions if situation.live else ())
        )
        for queue in sorted({*options.force, *options.move_jobs} - known):
            yield f"there is no queue {queue} to take jobs from; the queues are {', '.join(sorted(known))}"
    for queue in sorted(set(options.move_jobs.values()) - queues):
        yield f"jobs cannot move to {queue}, which the file does not declare"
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


def _identities(hosts: HostClass) -> Iterator[str]:
    state, reply = hosts.states[users.ROLE.name], hosts.view.reply
    wanted = [("user", user.name, user.uid, "uid") for user in state.users]
    wanted += [("group", group.name, group.gid, "gid") for group in state.groups]
    for kind, name, number, key in wanted:
        found = reply[f"{kind}s"].get(name, {}).get(key, number)
        if number is not None and found != number:
            yield (
                f"the {kind} {name} has {key} {found} here and {number} in the cluster. Muster renumbers nobody, "
                f"as files would change owner; change it with {kind}mod"
            )


def _hardware(situation: Situation) -> Iterator[tuple[str, list[str]]]:
    """What a host has lost since an earlier run is a fault of that host, and stops no other work."""
    nodes, hardware = situation.cluster.nodes, situation.facts.hardware
    alike: dict[tuple[int, int], list[str]] = defaultdict(list)
    for name in () if situation.options.lab else hardware:
        alike[id(nodes[name]), id(hardware[name])].append(name)
    for names in alike.values():
        for shortfall in shortfalls(nodes[names[0]], hardware[names[0]]):
            yield f"the file declares {shortfall}; mend the file, or the host", names
