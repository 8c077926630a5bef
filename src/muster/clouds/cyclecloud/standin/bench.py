"""A stand-in on loopback with node arrays in place, for contract tests and benchmarks."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from muster.clouds.cyclecloud.api.client import Client
from muster.clouds.cyclecloud.arrays import DEFAULT_IMAGE, Array
from muster.clouds.cyclecloud.attributes import Attributes
from muster.clouds.cyclecloud.standin.server import USERNAME, CycleCloudServer
from muster.clouds.cyclecloud.template import template
from muster.clouds.pool import Pool
from muster.lab.standin.control import Control
from muster.lab.standin.launch import on_loopback

_SHARED = {"Credentials": "azure", "SubnetId": "hpc/net/compute", "ImageName": DEFAULT_IMAGE, "MaxCount": 600}


@contextmanager
def bench(folder: Path, pools: Sequence[Pool]) -> Iterator[tuple[Control, Mapping[str, Any], Sequence[Pool]]]:
    password = secrets.token_hex(8)
    arrays = [
        Array(pool.queue, Attributes(_SHARED, {"MachineType": pool.vm_size, "Azure.MaxScaleSetSize": 100}))
        for pool in pools
    ]
    with on_loopback(CycleCloudServer, folder, {"password": password}) as control:
        with closing(Client(control.url, USERNAME, password, "bench", control.ca.read_bytes())) as client:
            client.import_cluster(template("bench", arrays).text, {})
            client.start_cluster()
        control.requests()
        settings = {"url": control.url, "username": USERNAME, "password": password, "cluster": "bench"}
        placed = [replace(pool, options={"array": pool.queue}) for pool in pools]
        yield control, settings | {"ca_file": str(control.ca)}, placed
