"""What the autoscaler could not work with."""

from collections.abc import Iterator

from muster.clouds.cloud import Cloud
from muster.clouds.config import CloudOptions, vm_options
from muster.clouds.queues import scaled_queues
from muster.config.problems import KeyPath, Problem
from muster.config.types import UNLIMITED
from muster.site.checks.common import check_scripts, with_paths
from muster.site.model import Cluster, Queue

_LONGEST_START = 65533
"""Slurm keeps ResumeTimeout in 16 bits."""
_LONGEST_HOST_NAME = 63
_OWN_PROGRAMS = ("resumeprogram", "suspendprogram", "resumefailprogram")


def check(cluster: Cluster) -> Iterator[Problem]:
    yield from _static_queues(cluster)
    yield from _gpus(cluster)
    queues = scaled_queues(cluster)
    if not queues:
        return
    for path, queue in with_paths(cluster, queues):
        yield from _times(queue, path)
        yield from _vms(cluster, queue, path)
    for key, value in cluster.config.slurm.items():
        if key.lower() in _OWN_PROGRAMS:
            yield Problem(("slurm", key), "cloud queues need Muster's own program here; remove it")
        elif key.lower() == "suspendexcnodes" and any(vm_options(queue).warm_nodes for queue in queues):
            yield Problem(("slurm", key), "would replace what warm_nodes sets; remove one of the two")
        elif key.lower() == "jobrequeue" and value == "0":
            yield Problem(("slurm", key), "a job whose VM is evicted will fail, unless it has --requeue", "warning")


def _static_queues(cluster: Cluster) -> Iterator[Problem]:
    clouds = cluster.registry.providing(Cloud)
    own = (key for cloud in clouds if cloud.queue_keys for key in cloud.queue_keys.model_fields)
    keys = {*CloudOptions.model_fields, *own} - {"backend"}
    remedy = f"add backend: {' or '.join(cloud.name for cloud in clouds)}"
    for index, section in enumerate(cluster.config.queues):
        for key in sorted(section.model_fields_set & keys) if section.backend == "static" else ():
            yield Problem(("queues", index, key), f"only for cloud queues; {remedy}")


def _gpus(cluster: Cluster) -> Iterator[Problem]:
    message = "not for a cloud queue, whose image brings the driver and whose cards are all used; remove it"
    for index, section in enumerate(cluster.config.queues):
        for key in ("driver", "usable"):
            if getattr(CloudOptions.of(section).hardware.gpus, key, None) is not None:
                yield Problem(("queues", index, "hardware", "gpus", key), message)


def _times(queue: Queue, path: KeyPath) -> Iterator[Problem]:
    config = vm_options(queue)
    if config.idle_time == UNLIMITED:
        yield Problem((*path, "idle_time"), "must be a time; to keep VMs up, set warm_nodes")
    if config.start_time is not None and not 0 < config.start_time <= _LONGEST_START:
        yield Problem((*path, "start_time"), "must be from 1s to 18h")
    if config.retry_time < 1:
        yield Problem((*path, "retry_time"), "must be a time of 1s or more")


def _vms(cluster: Cluster, queue: Queue, path: KeyPath) -> Iterator[Problem]:
    config = vm_options(queue)
    if config.warm_nodes > len(queue.nodes):
        yield Problem((*path, "warm_nodes"), f"the queue has only {len(queue.nodes)} nodes; lower it")
    if config.max_price is not None and not config.spot:
        yield Problem((*path, "max_price"), "only spot VMs have a price cap; add spot: true, or remove it")
    if queue.nodes[-1].startswith("-") or len(queue.nodes[-1]) > _LONGEST_HOST_NAME:
        message = f"{queue.nodes[-1]} cannot be a host name; use a shorter name, with a letter or digit in it"
        yield Problem((*path, "name"), message)
    if clashes := [host for host in cluster.hosts if cluster.cloud_nodes.get(host) is queue]:
        yield Problem((*path, "name"), f"its node {clashes[0]} has the name of a host; rename the queue")
    for cloud in cluster.registry.providing(Cloud):
        if cloud.name != config.backend and cloud.name in config.model_fields_set:
            yield Problem((*path, cloud.name), f"only for backend: {cloud.name}; remove it")
    yield from check_scripts(cluster, config.startup, (*path, "startup"))
