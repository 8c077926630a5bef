"""Defaults and rules for jobs."""

from dataclasses import replace

from muster.render.facts import Facts, Host, computed_once
from muster.render.resources import RoleState
from muster.render.role import Role
from muster.site.model import Cluster, Queue
from muster.slurm.model import Settings
from muster.subjects.jobs.config import cluster_options, queue_options
from muster.subjects.jobs.hooks import hook_files, hook_settings, queue_scripts
from muster.subjects.jobs.job_options import effective, grace_times, priority_tier
from muster.subjects.jobs.private_tmp import tmp_files, tmp_settings
from muster.subjects.jobs.submit import cli_filter_files, job_submit_state, lenient_filters, submit_settings


def _state(host: Host) -> RoleState | None:
    state = job_submit_state(host) if "controller" in host.kinds else RoleState()
    hooks = hook_files(host) if "compute" in host.kinds else ()
    files = (*state.files, *hooks, *tmp_files(host), *cli_filter_files(host))
    return replace(state, files=files) if files else None


def _preemption(cluster: Cluster) -> Settings:
    """KillWait gives the grace. GraceTime signals no batch script, and 22.05 requeues no job that exits during it."""
    grace = grace_times(cluster).values()
    if not grace:
        return {}
    return {"PreemptType": "preempt/partition_prio", "PreemptMode": "REQUEUE", "KillWait": str(max(grace))}


def _slurm_settings(cluster: Cluster, facts: Facts) -> Settings:
    config = cluster.config
    return {
        # Without it, a job that asks for more nodes or time than its queue has would wait for ever.
        **({"EnforcePartLimits": "ANY"} if config.defaults == "muster" else {}),
        **({"KillOnBadExit": "1"} if cluster_options(cluster).kill_on_bad_exit else {}),
        **_preemption(cluster),
        **hook_settings(cluster, facts),
        **submit_settings(cluster, facts),
        **tmp_settings(cluster, facts),
    }


@computed_once
def _has_preemption(cluster: Cluster, facts: Facts) -> bool:
    return any(level.preemptible for level in (cluster_options(cluster), *map(queue_options, cluster.queues)))


def _partition_options(cluster: Cluster, queue: Queue, facts: Facts) -> Settings:
    own = effective(cluster, queue)
    options = {
        "DefCpuPerGPU": own.cpus_per_gpu,
        "DefMemPerGPU": own.memory_per_gpu,
        "DisableRootJobs": "YES" if own.allow_root is False else None,
    }
    if _has_preemption(cluster, facts):
        options["PriorityTier"] = priority_tier(cluster, queue)
        options["PreemptMode"] = "REQUEUE" if own.preemptible else "OFF"
    return {key: str(value) for key, value in options.items() if value}


ROLE = Role(
    "jobs",
    _state,
    _slurm_settings,
    _partition_options,
    own_queues=queue_scripts,
    lenient_filters=lenient_filters,
    is_local=True,
)
