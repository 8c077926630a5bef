"""From a cloud queue to what its backend is asked for."""

from importlib import import_module
from math import ceil
from types import ModuleType

from muster.render.facts import Facts
from muster.render.images import queue_image
from muster.render.pool import Pool
from muster.site.model import Cluster, Queue


def backend_half(backend: str) -> ModuleType:
    """The backend's package under `muster.render`; `muster.backends.protocol` lists what it offers."""
    return import_module(f"muster.render.{backend}")


def pool(cluster: Cluster, queue: Queue, facts: Facts) -> Pool:
    assert queue.vm_size
    config = queue.config
    return Pool(
        queue=queue.name,
        vm_size=queue.vm_size.name,
        image=queue_image(cluster, queue, facts),
        spot=config.spot,
        max_price=config.max_price,
        disk_gb=config.disk.size and ceil(config.disk.size / 1024),
        disk_type=config.disk.type,
        ephemeral_disk=config.disk.ephemeral,
        options=backend_half(config.backend).pool_options(cluster, queue, facts),
        groups={node: index for index, group in enumerate(queue.placement_groups) for node in group},
    )
