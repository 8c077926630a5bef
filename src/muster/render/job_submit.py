"""The Lua scripts that see a job as it is submitted: job_submit.lua in slurmctld, and cli_filter.lua in srun."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from muster.render.facts import Facts, Host
from muster.render.job_hooks import FOLDER
from muster.render.layout import config_dir
from muster.render.nodes import node_definitions
from muster.render.queues import default_queue, distinct_definitions
from muster.render.resources import Command, File, Package, RoleState
from muster.render.templates import fill
from muster.site import job_options
from muster.site.model import Cluster, Queue
from muster.slurm.model import NodeDefinition, Settings
from muster.slurm.shape import layout, resources

_LUA = {"apt": ("lua5.1", "luac5.1"), "dnf": ("lua", "luac")}
"""The package and the compiler of the Lua that the distribution's Slurm is built with."""
_ADOPT = '"$1" -p "$2" && cp "$2" "$3.new" && mv "$3.new" "$3" && touch "$4"'


class CpuFit(NamedTuple):
    per_gpu: int
    threads: int


class Routing(NamedTuple):
    default: str | None
    offers: Mapping[str, list[str]]
    """What each GPU queue has, such as gpu, gpu:a100 and shard. The best queue comes first."""
    fits: Mapping[str, CpuFit]
    """The queues in which default CPUs, rounded up to whole cores, would leave some GPUs without any."""


def _offers(nodes: Iterable[NodeDefinition]) -> list[str]:
    kinds = {entry.rpartition(":")[0] for node in nodes for entry in resources(node)}
    return sorted(
        {name for kind in kinds if (bare := kind.partition(":")[0]) in ("gpu", "shard") for name in (bare, kind)}
    )


def _fit(cluster: Cluster, queue: Queue, nodes: Iterable[NodeDefinition]) -> CpuFit | None:
    cpus = job_options.effective(cluster, queue).cpus_per_gpu or 0
    for node in nodes:
        counts = (entry.rpartition(":")[2] for entry in resources(node) if entry.startswith("gpu:"))
        gpus, shape = sum(map(int, filter(str.isdigit, counts))), layout(node)
        threads = shape.cpus // (shape.sockets * shape.cores_per_socket)
        if 1 < threads < cpus and gpus * cpus <= shape.cpus < gpus * (cpus + -cpus % threads):
            return CpuFit(cpus, threads)
    return None


def routing(cluster: Cluster, facts: Facts) -> Routing:
    nodes = node_definitions(cluster, facts)
    default = default_queue(cluster, nodes)
    if not job_options.routes_jobs(cluster):
        return Routing(default, {}, {})
    chosen, preemptible = cluster.config.gpu.default_queue, job_options.grace_times(cluster)
    offers, fits = {}, {}
    for queue in sorted(cluster.queues, key=lambda queue: (queue.name != chosen, queue.name in preemptible)):
        definitions = distinct_definitions(queue.nodes, nodes)
        if offered := _offers(definitions):
            offers[queue.name] = offered
        if fit := _fit(cluster, queue, definitions):
            fits[queue.name] = fit
    return Routing(default, {} if default in offers else offers, fits)


def _own_scripts(cluster: Cluster) -> dict[str, str]:
    """The admin's scripts by queue; the cluster's has no name."""
    named = {"": cluster.config.job_submit} | {queue.name: queue.config.job_submit for queue in cluster.queues}
    return {queue: asset for queue, asset in named.items() if asset}


def _uses_job_submit(cluster: Cluster, routes: Routing) -> bool:
    return bool(routes.offers or routes.fits or _own_scripts(cluster))


def submit_settings(cluster: Cluster, facts: Facts) -> Settings:
    uses = {
        "JobSubmitPlugins": _uses_job_submit(cluster, routing(cluster, facts)),
        "CliFilterPlugins": job_options.own_kill_rules(cluster),
    }
    return {option: "lua" for option, is_used in uses.items() if is_used}


def job_submit_state(host: Host) -> RoleState:
    """The admin's scripts take effect only once they compile, so a slip in one leaves the last good one running."""
    cluster, routes = host.cluster, routing(host.cluster, host.facts)
    if not _uses_job_submit(cluster, routes):
        return RoleState()
    main, (package, compiler) = f"{config_dir(cluster)}/job_submit.lua", _LUA[host.distribution.manager]
    files, commands, scripts = [], [], {}
    for queue, asset in _own_scripts(cluster).items():
        stem = f"{FOLDER}/job_submit.d/{f'queue-{queue}' if queue else 'cluster'}"
        given, checked = f"{stem}.lua", f"{stem}.checked"
        scripts[queue] = checked
        files.append(File(given, cluster.assets[asset]))
        commands.append(
            Command(
                f"compile the job_submit script of {f'the queue {queue}' if queue else 'the cluster'}",
                check=("cmp", "--silent", given, checked),
                run=("sh", "-c", f"umask 022; {_ADOPT}", "sh", compiler, given, checked, main),
                undo=("rm", "-f", checked),
            )
        )
    files.append(File(main, fill("jobs/job_submit.lua", routes=routes, scripts=scripts)))
    return RoleState(packages=(Package(package),) if scripts else (), files=tuple(files), commands=tuple(commands))


def cli_filter_files(host: Host) -> Iterator[File]:
    """slurm.conf has KillOnBadExit only for the whole cluster."""
    cluster = host.cluster
    if (rules := job_options.own_kill_rules(cluster)) and not host.configless:
        text = fill("jobs/cli_filter.lua", routes=routing(cluster, host.facts), rules=rules)
        reloads = ("slurmctld",) if "controller" in host.kinds else ()
        yield File(f"{config_dir(cluster)}/cli_filter.lua", text, reloads=reloads)
