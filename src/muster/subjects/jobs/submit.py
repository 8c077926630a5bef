"""The Lua scripts that see a job as it is submitted: job_submit.lua in slurmctld, and cli_filter.lua in srun."""

from collections.abc import Iterator

from muster.render.facts import Facts, Host
from muster.render.layout import config_dir
from muster.render.resources import Command, File, Package, RoleState
from muster.render.templates import fill
from muster.site.model import Cluster
from muster.slurm.model import Settings
from muster.subjects.jobs import job_options
from muster.subjects.jobs.config import cluster_options, queue_options
from muster.subjects.jobs.hooks import FOLDER
from muster.subjects.jobs.routing import Routing, routing

_LUA = {"debian": ("lua5.1", "luac5.1"), "el": ("lua", "luac")}
"""The package and the compiler of the Lua that the distribution's Slurm is built with."""
_COMPILE_AND_COPY = 'umask 022; "$1" -p "$2" && cp "$2" "$3.new" && mv "$3.new" "$3" && touch "$4"'
"""Takes the compiler, a script, its copy, and job_submit.lua, which slurmctld loads again once it is touched."""


def _own_scripts(cluster: Cluster) -> dict[str, str]:
    """The admin's scripts by queue; the cluster's has no name."""
    named = {"": cluster_options(cluster).job_submit} | {
        queue.name: queue_options(queue).job_submit for queue in cluster.queues
    }
    return {queue: asset for queue, asset in named.items() if asset}


def _uses_job_submit(cluster: Cluster, routes: Routing) -> bool:
    return bool(routes.offers or routes.fits or _own_scripts(cluster))


def submit_settings(cluster: Cluster, facts: Facts) -> Settings:
    uses = {
        "JobSubmitPlugins": _uses_job_submit(cluster, routing(cluster, facts)),
        "CliFilterPlugins": job_options.own_kill_rules(cluster),
    }
    return {option: "lua" for option, is_used in uses.items() if is_used}


def lenient_filters(cluster: Cluster, facts: Facts) -> Settings:
    """Muster's own Lua refuses no job. The admin's may."""
    return {} if _own_scripts(cluster) or cluster.templates.texts else submit_settings(cluster, facts)


def job_submit_state(host: Host) -> RoleState:
    """The admin's scripts take effect only once they compile, so a slip in one leaves the last good one running."""
    cluster, routes = host.cluster, routing(host.cluster, host.facts)
    if not _uses_job_submit(cluster, routes):
        return RoleState()
    main = f"{config_dir(cluster)}/job_submit.lua"
    package, compiler = host.platform.choose(_LUA)
    files, commands, scripts = [], [], {}
    for queue, asset in _own_scripts(cluster).items():
        stem, owner = (f"queue-{queue}", f"the queue {queue}") if queue else ("cluster", "the cluster")
        given, checked = f"{FOLDER}/job_submit.d/{stem}.lua", f"{FOLDER}/job_submit.d/{stem}.checked"
        scripts[queue] = checked
        files.append(File(given, cluster.assets[asset]))
        commands.append(
            Command(
                f"compile the job_submit script of {owner}",
                check=("cmp", "--silent", given, checked),
                run=("sh", "-c", _COMPILE_AND_COPY, "sh", compiler, given, checked, main),
                undo=("rm", "-f", checked),
            )
        )
    files.append(File(main, fill(cluster, "jobs/job_submit.lua", routes=routes, scripts=scripts)))
    return RoleState(packages=(Package(package),) if scripts else (), files=tuple(files), commands=tuple(commands))


def cli_filter_files(host: Host) -> Iterator[File]:
    """slurm.conf has KillOnBadExit only for the whole cluster."""
    cluster = host.cluster
    if (rules := job_options.own_kill_rules(cluster)) and not host.configless:
        text = fill(cluster, "jobs/cli_filter.lua", routes=routing(cluster, host.facts), rules=rules)
        reloads = ("slurmctld",) if "controller" in host.kinds else ()
        yield File(f"{config_dir(cluster)}/cli_filter.lua", text, reloads=reloads)
