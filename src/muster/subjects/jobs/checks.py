"""Defaults and rules for jobs."""

from collections.abc import Iterator

from muster.config.problems import KeyPath, Problem
from muster.config.types import UNLIMITED
from muster.site.checks.common import with_paths
from muster.site.model import Cluster
from muster.site.slurm_options import is_taken, passed_through
from muster.subjects.gpu.config import checks_gpus, routes_jobs
from muster.subjects.jobs import job_options
from muster.subjects.jobs.config import JobOptions, cluster_options, queue_options, tmp_root


def check(cluster: Cluster) -> Iterator[Problem]:
    levels: dict[KeyPath, JobOptions] = {(): cluster_options(cluster)}
    levels |= {("queues", index): JobOptions.of(queue) for index, queue in enumerate(cluster.config.queues)}
    for path, level in levels.items():
        for key in ("prolog", "epilog"):
            if b"\r\n" in cluster.assets.get(getattr(level, key) or "", b"")[:200]:
                yield Problem((*path, key), "has Windows line endings, so it would fail and drain nodes; convert it")
    yield from _contested_hooks(cluster, list(levels.values()))
    yield from _time_limits(cluster)
    yield from _preemption(cluster)
    for index, group in enumerate(cluster.config.nodes):
        if tmp_root(group) and not job_options.has_private_tmp(cluster):
            yield Problem(("nodes", index, "tmp_root"), "does nothing with private_tmp: false", "warning")


def _time_limits(cluster: Cluster) -> Iterator[Problem]:
    for index, queue in enumerate(cluster.config.queues):
        default, longest = queue.default_time, queue.max_time
        if default and longest and longest != UNLIMITED and (default == UNLIMITED or default > longest):
            yield Problem(("queues", index, "default_time"), "longer than max_time; shorten it")


def _contested_hooks(cluster: Cluster, levels: list[JobOptions]) -> Iterator[Problem]:
    """Slurm has one of each of these options, so a value under `slurm:` would silently replace Muster's."""
    prolog = checks_gpus(cluster) or any(level.prolog for level in levels)
    submit = routes_jobs(cluster) or any(level.job_submit for level in levels)
    preempts = bool(job_options.grace_times(cluster))
    uses = {
        "Prolog": (prolog, "name your script under prolog:, which runs it after Muster's"),
        "Epilog": (any(level.epilog for level in levels), "name your script under epilog: instead"),
        "TaskProlog": (any(map(job_options.job_environment, levels)), "it sets jobs' variables; use environment:"),
        "JobSubmitPlugins": (submit, "name your script under job_submit:, which runs it after Muster's"),
        "CliFilterPlugins": (bool(job_options.own_kill_rules(cluster)), "set kill_on_bad_exit for the cluster only"),
        "PreemptType": (preempts, "remove it, or preemptible:"),
        "KillWait": (preempts, "set grace_time: instead"),
    }
    for option, (is_used, remedy) in uses.items():
        if is_used and is_taken(cluster, option):
            key, _ = next(passed_through(cluster, option))
            yield Problem(("slurm", key), f"other settings in this file need Muster's own {option}; {remedy}")


def _preemption(cluster: Cluster) -> Iterator[Problem]:
    grace = job_options.grace_times(cluster)
    if cluster_options(cluster).grace_time and not grace:
        yield Problem(("grace_time",), "does nothing, as no queue has preemptible: true", "warning")
    for path, queue in with_paths(cluster, cluster.queues):
        if queue.name not in grace:
            if queue_options(queue).grace_time:
                yield Problem((*path, "grace_time"), "does nothing without preemptible: true", "warning")
            continue
        tier, nodes = job_options.priority_tier(cluster, queue), set(queue.nodes)
        above = (other for other in cluster.queues if job_options.priority_tier(cluster, other) > tier)
        if all(nodes.isdisjoint(other.nodes) for other in above):
            message = f"nothing can preempt {queue.name}; put its nodes in a queue with preemptible: false as well"
            yield Problem((*path, "preemptible"), message, "warning")
        if queue_options(queue).grace_time and grace[queue.name] < max(grace.values()):
            message = f"Slurm keeps one such time for the cluster, so its jobs get the longest, {max(grace.values())}s"
            yield Problem((*path, "grace_time"), message, "warning")
