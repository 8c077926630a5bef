"""Take a cluster to the release that `packages.slurm.version` names: slurmdbd, controllers, nodes, then clients."""

from collections.abc import Collection, Iterator

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.drains import Drains
from muster.plan.jobs import is_forced, listed
from muster.plan.lost_hosts import lost_hosts
from muster.plan.model import HostTask, OnController, OnHosts, Pending, Phase, Plan, Stage, Step, Work
from muster.schedulers.managed.operations import backup
from muster.schedulers.managed.plan import standby
from muster.slurm.hostlist import fold
from muster.slurm.output import FOR_AN_UPGRADE
from muster.slurm.version import RELEASES, SlurmVersion, can_join
from muster.subjects.accounting.settings import server_of
from muster.subjects.packages import resources as packages

_TAGS = ("slurm",)


def _outdated(context: PlanContext) -> dict[str, SlurmVersion]:
    """The hosts to upgrade, with what they have. A self-built Slurm is the admin's to replace."""
    slurm = context.cluster.config.packages.slurm
    if not slurm.version or slurm.prefix:
        return {}
    found = ((name, view.installed_slurm) for name, view in context.reachable.items())
    return {name: release for name, release in found if release and release < slurm.version}


def controllers_first(context: PlanContext) -> Plan | None:
    """The whole plan for as long as a controller is behind."""
    cluster, outdated = context.cluster, _outdated(context)
    controllers = tuple(name for name in cluster.config.controller if name in outdated)
    target = cluster.config.packages.slurm.version
    if target and (errors := tuple(_too_far(outdated, target))):
        return Plan(errors=errors)
    if not (target and controllers):
        return None
    if errors := tuple(_obstacles(context, target)):
        return Plan(errors=errors)
    work = []
    if not context.did("download"):
        work += [_download(context, outdated, target), *_backup(context, controllers, target)]
    has_dbd = cluster.controller in controllers and backup.places(context)["dbd_conf"]
    steps = (
        *([_step("slurmdbd", (cluster.controller,), target)] if has_dbd else []),
        _step("slurmctld", controllers, target),
    )
    stop = [OnController(({"op": "stop"},))] if cluster.controller in controllers else []
    stages = (
        standby.stop(standby.running_backups(context)),
        *stop,
        *(_install(context, (name,), fatal=True) for name in controllers),
    )
    # The rounds that follow start slurmdbd and wait for it, and then start slurmctld on files for the new release.
    work.append(Work(Phase.HOSTS, steps, stages, _TAGS))
    nodes, logins = _nodes_and_logins(context, outdated)
    later = (_step(what, names, target) for what, names in (("slurmd", nodes), ("clients", logins)) if names)
    work += [_later_work(step) for step in later]
    return Plan(work=tuple(work), refusals=tuple(_refusals(context, controllers)))


def _too_far(outdated: dict[str, SlurmVersion], target: SlurmVersion) -> Iterator[str]:
    for release in sorted({release for release in outdated.values() if not can_join(release, target)}):
        names = fold(name for name, own in outdated.items() if own == release)
        first = max((step for step in RELEASES if can_join(release, step)), default=release)
        yield f"{names}: Slurm cannot be upgraded from {release} to {target} in one step; go to {first} first"


def _obstacles(context: PlanContext, target: SlurmVersion) -> Iterator[str]:
    cluster, server = context.cluster, server_of(context.cluster)
    if context.options.limit is not None or lost_hosts(context):
        yield f"an upgrade to Slurm {target} has to see every host; run it without --limit, and when all are up"
    if context.running and (not context.state.applied or context.state.attempt):
        yield f"apply the file with Slurm {context.facts.version} first, and upgrade from a verified cluster"
    if not context.live and (serving := standby.running_backups(context)):
        yield f"{fold(serving)} is in control; apply the file with Slurm {context.facts.version} first"
    if server is not cluster and not ((theirs := server.config.packages.slurm.version) and theirs >= target):
        yield f"slurmdbd goes first: set packages.slurm.version of {server.name}, whose accounting this cluster uses"


def _refusals(context: PlanContext, controllers: Collection[str]) -> Iterator[str]:
    jobs = context.known_jobs if context.cluster.controller in controllers else ()
    if running := [job.id for job in jobs if job.nodes and not is_forced(job, context.options)]:
        yield (
            f"slurmctld is down during its upgrade, and an srun that {listed(running)} starts meanwhile would fail. "
            "Upgrade when no job runs, or pass --force for each queue whose jobs may take that risk"
        )


def _step(what: str, names: Collection[str], target: SlurmVersion) -> Step:
    return Step("upgrade", what, f"to Slurm {target}", tuple(names))


def _install(context: PlanContext, names: Collection[str], fatal: bool = False, download: bool = False) -> Stage:
    chosen = set(names)
    tasks: dict[str, HostTask] = {}
    for hosts in context.host_classes:
        wanted = (package for state in hosts.states.values() for package in state.packages if package.hold)
        own = {item.name for item in wanted if "slurm" in item.name and item.name in hosts.view.reply["packages"]}
        version = str(context.cluster.config.packages.slurm.version)
        upgrade = {"upgrade": {"names": sorted(own), "version": version, "download": download}}
        task = HostTask(hosts.states[packages.ROLE.name], upgrade, fatal)
        tasks |= {name: task for name in hosts.names if name in chosen}
    return OnHosts(packages.ROLE.name, tasks)


def _download(context: PlanContext, names: Collection[str], target: SlurmVersion) -> Work:
    step = Step("download", f"Slurm {target}", "every host must have it before any daemon stops", tuple(names))
    return Work(Phase.FOUNDATION, (step,), (_install(context, names, fatal=True, download=True),), _TAGS)


def _backup(context: PlanContext, controllers: Collection[str], target: SlurmVersion) -> Iterator[Work]:
    if context.cluster.controller in controllers and context.running:
        path = f"{backup.FOLDER}/before-{target}-{context.options.run_id}.tar.gz"
        step = Step("back-up", path, "there is no other way back from an upgrade", (context.cluster.controller,))
        yield Work(Phase.FOUNDATION, (step,), (OnController(tuple(backup.back_up(context, path))),), _TAGS)


def _nodes_and_logins(context: PlanContext, outdated: Collection[str]) -> tuple[list[str], list[str]]:
    names = [name for name in outdated if name not in context.cluster.config.controller]
    nodes = context.cluster.nodes
    return [name for name in names if name in nodes], [name for name in names if name not in nodes]


def _later_work(step: Step, *stages: Stage) -> Work:
    return Work(Phase.AFTER_DELETE, (step,), stages, _TAGS)


def nodes_then_clients(context: PlanContext) -> Plan:
    """Each node once it is drained and idle, as a running step would load the new release's plugins."""
    live, target = context.live, context.cluster.config.packages.slurm.version
    if not live:
        return Plan()
    outdated, work = _outdated(context), []
    drains = Drains(context)
    drained = drains.drained_for(FOR_AN_UPGRADE)
    if back := [name for name in drained if name in context.reachable and name not in outdated]:
        step = Step("resume-node", fold(back), "needs no upgrade any more")
        work.append(_later_work(step, OnController(tuple(drains.change(resume=back)))))
    if not (target and outdated):
        return Plan(tuple(work))
    nodes, logins = _nodes_and_logins(context, outdated)
    busy = {name for job in live.jobs for name in job.nodes}.intersection(nodes)
    if in_service := [name for name in nodes if drains.is_free(name)]:
        step = Step("drain-node", fold(in_service), "must be idle for its upgrade")
        draining = drains.change(dict.fromkeys(in_service, FOR_AN_UPGRADE))
        work.append(_later_work(step, OnController(tuple(draining))))
    if idle := [name for name in nodes if name not in busy]:
        guard = OnController((operations.expect_no_jobs(nodes=idle),))
        work.append(_later_work(_step("slurmd", idle, target), guard, _install(context, idle)))
    if logins and not nodes:
        work.append(_later_work(_step("clients", logins, target), _install(context, logins)))
    jobs = tuple(job.id for job in live.jobs if not busy.isdisjoint(job.nodes))
    pending = (Pending(fold(busy), jobs, f"is upgraded to Slurm {target} once it is idle"),) if busy else ()
    return Plan(tuple(work), pending)
