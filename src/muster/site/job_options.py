"""Which of the cluster's and a queue's job options holds, and which of Slurm's hooks are Muster's to use."""

from collections.abc import Iterator
from typing import Any

from muster.config.sections.jobs import JobOptions
from muster.site.model import Cluster, Queue
from muster.slurm.options import canonical

DEFAULT_GRACE = 60
_INTERFACE_VARIABLES = (
    "NCCL_SOCKET_IFNAME",
    "GLOO_SOCKET_IFNAME",
    "OMPI_MCA_btl_tcp_if_include",
    "I_MPI_HYDRA_IFACE",
    "HYDRA_IFACE",
    "FI_TCP_IFACE",
)
BIND_VARIABLES = ("APPTAINER_BIND", "SINGULARITY_BIND")


def effective(cluster: Cluster, queue: Queue) -> JobOptions:
    """Not for `environment` and the scripts, which add up."""
    given: dict[str, Any] = {}
    for level in (cluster.config, queue.config):
        given |= {key: getattr(level, key) for key in level.model_fields_set.intersection(JobOptions.model_fields)}
    return JobOptions.model_construct(**given)


def job_environment(*levels: JobOptions) -> dict[str, str]:
    """Later levels win; within one, a variable that is written out wins."""
    variables: dict[str, str] = {}
    for level in levels:
        if level.network_interface:
            variables |= dict.fromkeys(_INTERFACE_VARIABLES, level.network_interface)
        if level.container_binds is not None:
            variables = {name: value for name, value in variables.items() if name not in BIND_VARIABLES}
        if level.container_binds:
            variables |= dict.fromkeys(BIND_VARIABLES, ",".join(bind.spec for bind in level.container_binds))
        variables |= level.environment
    return variables


def grace_times(cluster: Cluster) -> dict[str, int]:
    """Of the preemptible queues."""
    options = ((queue.name, effective(cluster, queue)) for queue in cluster.queues)
    return {name: own.grace_time or DEFAULT_GRACE for name, own in options if own.preemptible}


def priority_tier(cluster: Cluster, queue: Queue) -> int:
    own = next((value for key, value in queue.config.slurm.items() if key.lower() == "prioritytier"), "")
    if own.isdecimal():
        return int(own)
    return 1 if effective(cluster, queue).preemptible else 2


def passed_through(cluster: Cluster, option: str) -> Iterator[tuple[str, str]]:
    """The key and value with which `slurm:` sets an option."""
    return ((key, value) for key, value in cluster.config.slurm.items() if canonical("slurm", key) == option)


def is_taken(cluster: Cluster, option: str) -> bool:
    """Whether `slurm:` fills this hook with a script of the admin's own."""
    values = [value for _, value in passed_through(cluster, option)]
    if option.endswith("Plugins"):
        return any("lua" in value.lower() for value in values)
    return bool(values)


def checks_gpus(cluster: Cluster) -> bool:
    config = cluster.config
    if config.gpu.check_before_jobs is not None:
        return config.gpu.check_before_jobs
    by_default = config.defaults == "muster" and not is_taken(cluster, "Prolog")
    withholds = any(group.gpus and group.gpus.usable is not None for group in config.nodes)
    return by_default or withholds


def routes_jobs(cluster: Cluster) -> bool:
    policy = cluster.config.gpu
    if policy.route_jobs is not None:
        return policy.route_jobs
    by_default = cluster.config.defaults == "muster" and not is_taken(cluster, "JobSubmitPlugins")
    return by_default or bool(policy.default_queue)


def has_private_tmp(cluster: Cluster) -> bool:
    given = cluster.config.private_tmp
    return any(group.tmp_root for group in cluster.config.nodes) if given is None else given


def own_kill_rules(cluster: Cluster) -> dict[str, bool]:
    """The queues whose kill_on_bad_exit is not the cluster's."""
    rules = ((queue.name, queue.config.kill_on_bad_exit) for queue in cluster.queues)
    return {name: rule for name, rule in rules if rule is not None and rule != bool(cluster.config.kill_on_bad_exit)}
