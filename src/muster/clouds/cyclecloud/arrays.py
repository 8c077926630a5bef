"""The node array that config.yml declares for each CycleCloud queue."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

from muster.clouds.config import vm_options
from muster.clouds.cyclecloud.attributes import Attributes, is_within, spec_key, typed
from muster.clouds.cyclecloud.config import ArrayParts, CycleCloud, array_options, cyclecloud_of
from muster.clouds.pools import pool
from muster.clouds.queues import PLACEMENT_GROUP_SIZE
from muster.render.facts import Facts
from muster.render.queues import default_queue
from muster.site.model import Cluster, Queue

DEFAULT_IMAGE = "cycle.image.ubuntu24"
AUTOSCALE = "Configuration.slurm.autoscale"
PARTITION = "Configuration.slurm.partition"
IS_DEFAULT = "Configuration.slurm.default_partition"
GROUPED = "Configuration.slurm.hpc"
_IDLE_TIME = "Configuration.cyclecloud.cluster.autoscale.idle_time"


@dataclass(frozen=True)
class Array:
    name: str
    attributes: Attributes


@dataclass(frozen=True)
class Declared:
    name: str
    queue: Queue
    stated: Attributes
    """What the file says, which holds for a live array too."""
    defaults: Attributes
    """What a new array gets for the keys that the file leaves out."""
    drop: tuple[str, ...]

    def as_new(self, inherited: Mapping[str, Any] = {}) -> Array:
        kept = {key: value for key, value in inherited.items() if not is_within(key, self.drop)}
        return Array(self.name, Attributes(self.defaults, kept, self.stated))


def section(cluster: Cluster) -> CycleCloud:
    config = cyclecloud_of(cluster)
    assert config
    return config


def cluster_name(cluster: Cluster) -> str:
    return section(cluster).cluster or cluster.config.name


def array_queues(cluster: Cluster) -> list[Queue]:
    return [queue for queue in cluster.cloud_queues if queue.config.backend == "cyclecloud"]


def array_name(queue: Queue) -> str:
    return array_options(queue).array or queue.name


def declared_arrays(cluster: Cluster, facts: Facts) -> list[Declared]:
    queues = array_queues(cluster)
    default = default_queue(cluster, facts) if queues else None
    return [_declared(cluster, queue, facts, queue.name == default) for queue in queues]


def _declared(cluster: Cluster, queue: Queue, facts: Facts, is_default: bool) -> Declared:
    config, own, vm = section(cluster), vm_options(queue), pool(cluster, queue, facts)
    from_keys = {
        "MachineType": vm.vm_size,
        "ImageName": vm.image or None,
        "Credentials": config.credential,
        "Region": vm.options["region"],
        "SubnetId": vm.options["subnet"],
        "MaxCount": own.max_nodes,
        "MaxCoreCount": own.max_cores,
        "Interruptible": vm.spot,
        "MaxPrice": vm.max_price,
        "Azure.MaxScaleSetSize": own.placement_group_size,
        "EphemeralOSDisk": vm.ephemeral_disk if "ephemeral" in own.disk.model_fields_set else None,
        "Volumes.boot.Size": vm.disk_gb,
        "Volumes.boot.StorageAccountType": vm.disk_type,
        AUTOSCALE: True,
        PARTITION: queue.name,
        IS_DEFAULT: is_default,
        GROUPED: True if own.placement_group_size else None,
    }
    defaults: dict[str, Any] = {
        "Credentials": "azure",
        "ImageName": DEFAULT_IMAGE,
        "ShutdownPolicy": "Terminate",
        GROUPED: bool(queue.placement_groups),
    }
    if queue.placement_groups:
        # CycleCloud's own default of 40 is smaller than the groups in topology.conf.
        size = {"Azure.MaxScaleSetSize": own.placement_group_size or PLACEMENT_GROUP_SIZE}
        defaults |= size
        from_keys |= size if config.scheduler == "muster" else {}
    if config.scheduler == "existing" and own.idle_time and own.idle_time > 0:
        from_keys |= {f"{_IDLE_TIME}_after_jobs": own.idle_time, f"{_IDLE_TIME}_before_jobs": own.idle_time}
    stated = Attributes(dict(_parts(config)), _given(from_keys), dict(_parts(array_options(queue))))
    return Declared(array_name(queue), queue, stated, Attributes(defaults), (*config.drop, *array_options(queue).drop))


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _parts(parts: ArrayParts) -> Iterator[tuple[str, Any]]:
    yield from _below("", {}, parts.attributes)
    yield from _below("Configuration.", {}, parts.configuration)
    for entry in parts.cluster_init:
        yield spec_key(entry.spec), entry.spec
        yield from _below(f"{spec_key(entry.spec)}.", {}, entry.attributes)
    for volume in parts.volumes:
        known = {
            "Size": volume.size and ceil(volume.size / 1024),
            "StorageAccountType": volume.type,
            "Mount": volume.mount,
            "Persistent": volume.persistent,
        }
        yield from _below(f"Volumes.{volume.name}.", known, volume.attributes)
    for interface in parts.network_interfaces:
        known = {"AssociatePublicIpAddress": interface.public_ip, "SubnetId": interface.subnet}
        yield from _below(f"NetworkInterfaces.{interface.name}.", known, interface.attributes)


def _below(
    prefix: str, known: Mapping[str, Any], passed: Mapping[str, str | tuple[str, ...]]
) -> Iterator[tuple[str, Any]]:
    yield from ((prefix + key, value) for key, value in _given(known).items())
    yield from ((prefix + key, typed(key, value)) for key, value in passed.items())
