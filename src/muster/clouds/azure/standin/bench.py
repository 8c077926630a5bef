"""A stand-in on loopback with scale sets in place, for the contract tests and the benchmark."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from muster.clouds.azure import bodies
from muster.clouds.azure.api import scale_sets
from muster.clouds.azure.api.arm import Arm
from muster.clouds.azure.settings import pool_options, section, settings
from muster.clouds.azure.standin.cloud import AzureStandIn
from muster.clouds.azure.standin.rehearsal import redirected
from muster.clouds.pool import Pool
from muster.lab.standin.control import Control
from muster.lab.standin.launch import on_loopback
from muster.render.facts import Facts
from muster.site.load import load

_CONFIG = b"""
name: bench
controller: ctl
queues: [{name: any, backend: azure, vm_size: Standard_D4s_v5, max_nodes: 1}]
azure: {subscription: bench, resource_group: hpc, region: eastus, subnet: hpc/network/compute}
"""


@contextmanager
def bench(folder: Path, pools: Sequence[Pool]) -> Iterator[tuple[Control, Mapping[str, Any], Sequence[Pool]]]:
    secret = secrets.token_hex()
    with on_loopback(AzureStandIn, folder, {"secret": secret}) as control:
        cluster = redirected(load(_CONFIG).clusters[0], control, folder / "unused")
        connection = settings(cluster, section(cluster).credential, secret, lab=True) | {"ca_file": str(control.ca)}
        filled = [replace(pool, options=pool_options(cluster, cluster.queues[0], Facts())) for pool in pools]
        arm = Arm(connection)
        for pool in filled:
            for name in bodies.set_names(arm.place, pool):
                scale_sets.create(arm, pool, name, bodies.set_tags(arm.place, pool))
        control.requests()
        yield control, connection, filled
