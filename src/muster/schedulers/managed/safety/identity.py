"""Which cluster a host belongs to. That follows from the host, and not from the controller that the file names.

A controller that knows no jobs ends those that its nodes run, and a new munge key cuts them off from the old one.
"""

import re
from collections.abc import Iterator

from muster.plan.context import PlanContext
from muster.plan.model import ALWAYS, HostTask, OnHosts, Phase, Step, Work
from muster.plan.observed import HostView
from muster.render import layout
from muster.slurm.hostlist import fold
from muster.subjects.daemons.node import ROLE as NODE

_CONTROLLER = re.compile(r"^\s*(?:SlurmctldHost|ControlMachine|BackupController)\s*=\s*\"?([^\s#\"]+)", re.I | re.M)
_HAS_NO_OTHER = """
timeout 30 "$1/bin/scontrol" show $2 2> /dev/null | grep -qiE "$3" || exit 0
echo "another slurmctld that is running has this host; name it under controller:, or take the host out there" >&2
exit 1
"""
_MOVING = (
    "To move the controller, add the new one as a backup and then name it first, or run `muster backup`, stop the old "
    "slurmctld, change the file and run `muster restore`"
)


def _own_names(context: PlanContext) -> set[str]:
    """Those of the primary alone: naming the old controller as its backup gives a new one no jobs."""
    cluster, host = context.cluster, context.cluster.controller
    written = re.split("[(,]", layout.own_setting(cluster, "SlurmctldHost"))[0]
    aliases = host.partition(".")[0], context.observed.hostnames.get(host, host), cluster.addresses.get(host, host)
    # Packages bring an example file that names localhost.
    return {host, written, *aliases, "localhost"}


def _named_by(context: PlanContext, view: HostView) -> list[str]:
    """The controllers in its slurm.conf, or else in Muster's record there. A long file is not sent."""
    cluster, paths = context.cluster, view.reply["paths"]
    texts = ((paths.get(path) or {}).get("text") for path in (layout.slurm_conf(cluster), layout.cached_copy(cluster)))
    lines = _CONTROLLER.findall(next(filter(None, texts), ""))
    return [line.partition("(")[0] for line in lines] or list(view.reply["manifest"]["controllers"])


def _strangers(context: PlanContext) -> dict[str, list[str]]:
    """The hosts that follow other controllers, with those."""
    own, by_view = _own_names(context), {}
    for view in set(context.observed.hosts.values()):
        named = _named_by(context, view)
        by_view[view] = named if own.isdisjoint(named) else []
    found = {name: by_view[view] for name, view in context.observed.hosts.items() if by_view[view]}
    on_disk = [line.partition("(")[0] for line in context.running.controllers] if context.running else []
    return found | ({context.cluster.controller: on_disk} if on_disk and own.isdisjoint(on_disk) else {})


def _has_cluster(context: PlanContext) -> bool:
    """Every host has a slurm.conf, so that alone does not make a controller."""
    controller = context.observed.controller
    if context.state.applied or (controller and controller.program):
        return True
    lines = context.running.controllers if context.running else ()
    return bool(context.running) and (not lines or any(line.partition("(")[0] in _own_names(context) for line in lines))


def _serves(view: HostView) -> bool:
    return view.is_active("slurmd") or view.is_active("slurmctld")


def errors(context: PlanContext) -> Iterator[str]:
    cluster, options, observed = context.cluster, context.options, context.observed
    if options.playbook == "restore" or _has_cluster(context):
        return
    strangers = _strangers(context)
    former = fold({name for names in strangers.values() for name in names})
    belong = f"{fold(strangers)} belong{'s' * (len(strangers) == 1)} to the controller {former}"
    if serving := [name for name in strangers if _serves(observed.hosts[name])]:
        yield (
            f"{belong}, and {cluster.controller} knows none of its jobs; name that controller again. {_MOVING}. "
            f"If that cluster has ended, stop Slurm's daemons on {fold(serving)} and pass --adopt"
        )
    elif strangers and not options.adopt:
        yield (
            f"{belong}, and {cluster.controller} knows none of its jobs; name that controller again, or pass --adopt "
            f"to start with an empty queue. {_MOVING}"
        )
    elif not options.adopt and _was_wiped(context):
        yield (
            f"{cluster.controller} has lost its cluster, which other hosts still run. Bring it back with "
            "`muster restore`, name a backup controller first, or pass --adopt to start with an empty queue"
        )


def _was_wiped(context: PlanContext) -> bool:
    views = context.observed.hosts.values()
    known = any(view.reply["manifest"]["controllers"] for view in views)
    return known and any(map(_serves, views)) and context.state.fresh_install is None


def check_work(context: PlanContext) -> Iterator[Work]:
    """Where names leave a doubt, the host asks whichever controller it follows whether that still has it."""
    if context.done:
        return
    cluster, reachable = context.cluster, context.reachable
    doubtful = set(_strangers(context))
    if context.live:
        nodes = context.live.nodes
        doubtful = {name for name in doubtful if name not in nodes or nodes[name].problem} - {cluster.controller}
        # A node that joins may come from a cluster whose files Muster cannot see.
        joining = (name for name in cluster.nodes if name not in nodes and name in reachable)
        doubtful.update(
            name for name in joining if _serves(reachable[name]) and not _named_by(context, reachable[name])
        )
    elif not _has_cluster(context) and context.options.playbook != "restore":
        doubtful.update(name for name, view in reachable.items() if view.is_active("slurmd"))
    tasks = {}
    for name in sorted(doubtful.intersection(reachable)):
        if name in cluster.nodes or name == cluster.controller:
            as_node = f"node {name}", "^NodeName="
            question = as_node if name in cluster.nodes else ("config", f"^ClusterName *= {cluster.name}$")
            argv = "/bin/sh", "-c", _HAS_NO_OTHER, "sh", layout.prefix(cluster), *question
            tasks[name] = HostTask(None, {"run": [[f"join the controller {cluster.controller}", argv]]}, fatal=True)
    if tasks:
        step = Step("check-cluster", cluster.name, "no other running controller may have these hosts", tuple(tasks))
        yield Work(Phase.FOUNDATION, (step,), (OnHosts(NODE.name, tasks),), ALWAYS)
