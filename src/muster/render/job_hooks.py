"""The scripts that slurmd runs around each job and task."""

from collections.abc import Iterator, Mapping
from shlex import quote
from typing import Any, NamedTuple

from muster.config.sections.jobs import JobOptions
from muster.render import gpu_check
from muster.render.facts import Facts, Host, computed_once
from muster.render.gpus import has_gpu_nodes
from muster.render.resources import File
from muster.render.templates import fill
from muster.site import job_options
from muster.site.model import Cluster
from muster.slurm.model import Settings

FOLDER = "/usr/local/lib/muster/jobs"
MEMORY_KEY = "job_hooks"


class Hooks(NamedTuple):
    """What the cluster or one queue asks for. JSON holds it, with the scripts' bytes as Latin-1."""

    environment: Mapping[str, str]
    allow_busy_gpus: bool
    prolog: str
    epilog: str


def _hooks(cluster: Cluster, *queue: JobOptions) -> Hooks:
    levels = (cluster.config, *queue)
    rules = [level.allow_busy_gpus for level in levels if level.allow_busy_gpus is not None]
    scripts = (
        cluster.assets[name].decode("latin-1") if name else "" for name in (levels[-1].prolog, levels[-1].epilog)
    )
    return Hooks(job_options.job_environment(*levels), bool(rules and rules[-1]), *scripts)


@computed_once
def queue_hooks(cluster: Cluster, facts: Facts) -> Mapping[str, Hooks]:
    """Of the queues that differ from the cluster. One that has left the file keeps its own while it has jobs."""
    declared = {queue.name: _hooks(cluster, queue.config) for queue in cluster.queues}
    plain = _hooks(cluster)._replace(prolog="", epilog="")
    remembered: Mapping[str, Any] = facts.memory.get(MEMORY_KEY) or {}
    running = facts.running.partitions if facts.running else {}
    leaving = {name: Hooks(**hooks) for name, hooks in remembered.items() if name in running and name not in declared}
    return dict(sorted((leaving | {name: hooks for name, hooks in declared.items() if hooks != plain}).items()))


def hook_settings(cluster: Cluster, facts: Facts) -> Settings:
    every = [_hooks(cluster), *queue_hooks(cluster, facts).values()]
    checks = job_options.checks_gpus(cluster) and has_gpu_nodes(cluster, facts)
    settings: dict[str, str] = {}
    if checks or any(hooks.prolog for hooks in every):
        # A job that met a bad node should go to another one, not wait for an admin.
        settings |= {"Prolog": f"{FOLDER}/prolog", "SchedulerParameters": "nohold_on_prolog_fail"}
    if any(hooks.epilog for hooks in every):
        settings["Epilog"] = f"{FOLDER}/epilog"
    if any(hooks.environment for hooks in every):
        settings["TaskProlog"] = f"{FOLDER}/task-prolog"
    return settings


def _defaults(environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """For each variable: shell text that is empty unless the job sets it, and the line that slurmstepd reads."""
    twins = job_options.BIND_VARIABLES
    return [
        ("".join(f"${{{each}+set}}" for each in (twins if name in twins else [name])), quote(f"export {name}={value}"))
        for name, value in environment.items()
    ]


def hook_files(host: Host) -> Iterator[File]:
    settings = hook_settings(host.cluster, host.facts)
    common, queues = _hooks(host.cluster), queue_hooks(host.cluster, host.facts)
    for kind in [kind for kind in ("prolog", "epilog") if kind.title() in settings]:
        own = {"cluster": common} | {f"queue-{name}": hooks for name, hooks in queues.items()}
        scripts = {name: text for name, hooks in own.items() if (text := getattr(hooks, kind))}
        for name, text in scripts.items():
            yield File(f"{FOLDER}/{kind}.d/{name}", text.encode("latin-1"), 0o700)
        text = fill(
            "jobs/hook",
            checks=kind == "prolog" and gpu_check.is_installed(host) and gpu_check.PROGRAM,
            fences=gpu_check.withholds_cards(host),
            allow_busy=common.allow_busy_gpus,
            exceptions=[name for name, hooks in queues.items() if hooks.allow_busy_gpus != common.allow_busy_gpus],
            folder=f"{FOLDER}/{kind}.d",
            for_cluster="cluster" in scripts,
            queues=[name for name in queues if f"queue-{name}" in scripts],
        )
        yield File(f"{FOLDER}/{kind}", text, 0o755)
    if "TaskProlog" in settings:
        cases = {name: _defaults(hooks.environment) for name, hooks in {**queues, "*": common}.items()}
        yield File(f"{FOLDER}/task-prolog", fill("jobs/task-prolog", cases=cases), 0o755)
