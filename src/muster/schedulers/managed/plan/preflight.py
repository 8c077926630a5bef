"""What rules a run out before anything is changed."""

from collections import defaultdict
from collections.abc import Iterator

from muster.plan.context import HostClass, PlanContext
from muster.plan.hardware import shortfalls
from muster.platforms import PLATFORMS
from muster.render.layout import prefix
from muster.schedulers.managed.safety import defaults, identity
from muster.slurm.editing import redefined
from muster.slurm.hostlist import fold
from muster.slurm.version import OLDEST, can_join
from muster.subjects.accounting.settings import separate_host

RESTORING = "restoring"
"""In the controller's memory from the first change of a restore until its jobs and history are back."""


def preflight(context: PlanContext) -> tuple[str, ...]:
    hardware: dict[str, list[str]] = defaultdict(list)
    for message, names in _hardware(context):
        hardware[message] += names
    return (
        *_installation(context),
        *_named_queues(context),
        *identity.errors(context),
        *defaults.errors(context),
        *context.about_hosts(lambda hosts: _system(context, hosts)),
        *(error for planner in context.cluster.registry.planners for error in planner.preflight(context)),
        *(f"{fold(names)}: {message}" for message, names in hardware.items()),
    )


def _installation(context: PlanContext) -> Iterator[str]:
    cluster, running = context.cluster, context.running
    if running and (name := running.settings.get("ClusterName", cluster.name).lower()) != cluster.name:
        yield (
            f"the cluster on {cluster.controller} is called {name}, not {cluster.name}. slurmctld would not start on "
            f"its saved state under another name; set name: {name} again"
        )
    program = context.observed.controller.program if context.observed.controller else ""
    if program and not program.startswith(f"{prefix(cluster)}/sbin/") and not cluster.config.packages.slurm.prefix:
        yield (
            f"{cluster.controller} runs {program}, which no package brought; set packages.slurm.prefix to "
            f"{program.rpartition('/sbin/')[0]}, and config_dir if its slurm.conf is not in etc there"
        )


def _named_queues(context: PlanContext) -> Iterator[str]:
    """Those of --force and --move-jobs."""
    running, live, options = context.running, context.live, context.options
    queues = {queue.name for queue in context.cluster.queues}
    # In a later round, this run may have deleted them.
    if not context.done:
        known = queues.union(running.partitions if running else (), live.partitions if live else ())
        for queue in sorted({*options.force, *options.move_jobs} - known):
            yield f"there is no queue {queue} to take jobs from; the queues are {', '.join(sorted(known))}"
    for queue in sorted(set(options.move_jobs.values()) - queues):
        yield f"jobs cannot move to {queue}, which the file does not declare"


def _system(context: PlanContext, hosts: HostClass) -> Iterator[str]:
    view, own, controller = hosts.view, hosts.host.slurm, context.facts.version
    slurm = context.cluster.config.packages.slurm
    elsewhere = "name a repository or a self-built prefix under packages.slurm"
    is_upgrade = view.installed_slurm and slurm.version and own < slurm.version and not slurm.prefix
    if view.platform is None:
        supported = ", ".join(row.name for row in PLATFORMS)
        yield f"{view.reply['system']['title']} is not supported: it has neither apt nor dnf. Muster knows {supported}"
    elif slurm.prefix and not view.installed_slurm:
        yield f"there is no Slurm under {slurm.prefix}; install it there, or remove packages.slurm.prefix"
    elif own < OLDEST:
        yield f"Slurm {own} is too old; upgrade to {OLDEST} or later, or {elsewhere}"
    elif slurm.version and own != slurm.version and not is_upgrade:
        installed = "install it under the prefix first" if own < slurm.version else "Slurm cannot be downgraded"
        remedy = installed if view.installed_slurm else elsewhere
        yield f"the file asks for Slurm {slurm.version}, but the host has or is offered {own}; {remedy}"
    elif not can_join(own, controller) and not (own == slurm.version and separate_host(context.cluster) in hosts.names):
        # slurmdbd is upgraded before the controller.
        remedy = "upgrade the controller first" if own > controller else "upgrade this host"
        yield f"Slurm {own} cannot talk to the controller's {controller}; {remedy}, or {elsewhere}"


def system_warnings(context: PlanContext) -> list[str]:
    def unknown(hosts: HostClass) -> Iterator[str]:
        if not hosts.view.has_known_system:
            title, nearest = hosts.view.reply["system"]["title"], hosts.host.platform.name
            yield f"Muster does not know {title}, and treats it as {nearest}"

    return [*context.about_hosts(unknown), *_losing_memory(context)]


def _losing_memory(context: PlanContext) -> Iterator[str]:
    """As with `defaults: slurm`, where Muster no longer reads it from the hosts."""
    changed = redefined(context.running, context.desired) if context.running else {}
    for (old, new), names in changed.items():
        if old.get("RealMemory") and not new.get("RealMemory"):
            yield f"{fold(names)} will have Slurm's default of 1 MB, and run no job that asks for memory; set memory:"


def _hardware(context: PlanContext) -> Iterator[tuple[str, list[str]]]:
    """What a host has lost since an earlier run is a fault of that host, and stops no other work."""
    if context.options.lab:
        return
    nodes, hardware = context.cluster.nodes, context.facts.hardware
    alike: dict[tuple[int, int], list[str]] = defaultdict(list)
    for name in hardware:
        alike[id(nodes[name]), id(hardware[name])].append(name)
    for names in alike.values():
        for shortfall in shortfalls(nodes[names[0]], hardware[names[0]]):
            yield f"the file declares {shortfall}; mend the file, or the host", names


def controller_errors(context: PlanContext) -> Iterator[str]:
    name, observed = context.cluster.controller, context.observed
    if observed.controller is None or name in observed.lost:
        yield f"nothing can be done without the controller, {name}"
        for other in context.cluster.config.controller[1:]:
            if other in observed.hosts and observed.hosts[other].is_active("slurmctld"):
                yield (
                    f"its backup {other} is running, and serves the jobs. Apply again once {name} is back; "
                    f"if that is gone for good, name {other} first under controller: and leave {name} out"
                )
    elif RESTORING in context.state.subject_state:
        yield f"a restore of {name} was cut off, so Slurm must not start yet; run `muster restore` again"
    elif not context.live and name not in context.reachable:
        yield f"{observed.controller.down_reason} on {name}; run without --limit"
