"""How many requests and seconds it takes to start, list and delete 500 VMs.

The real clients talk TLS to the stand-ins on loopback. The Azure stand-in keeps Azure's published request limits, so a
client that exceeded one would show under "throttled". Each request is answered at once: the seconds are Muster's own.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from muster.clouds.drivers import connect
from muster.clouds.pool import Pool
from muster.clouds.protocol import VmState
from muster.lab.standin.control import Control

ROW = "{:<11} {:<11} {:<7} {:>8} {:>9} {:>7}"


@contextmanager
def measured(control: Control, *labels: str) -> Iterator[None]:
    control.requests()
    began = time.perf_counter()
    yield
    seconds, requests = time.perf_counter() - began, control.requests()
    throttled = sum(request.status == 429 for request in requests)
    print(ROW.format(*labels, len(requests), throttled, f"{seconds:.1f}"), flush=True)
    if throttled:
        sys.exit("the client exceeded a request limit")


def run(name: str, network: str, count: int, folder: Path) -> None:
    nodes = [f"work-{number}" for number in range(1, count + 1)]
    groups = {node: index // 100 for index, node in enumerate(nodes)} if network == "InfiniBand" else {}
    pool = Pool("work", "Standard_HB120rs_v3" if groups else "Standard_D4s_v5", "", groups=groups)
    with import_module(f"muster.clouds.{name}.standin.bench").bench(folder, [pool]) as (control, settings, (pool,)):
        backend = connect(name, settings, folder)
        with measured(control, name, network, "start"):
            refused = backend.start(pool, nodes, "#!/bin/sh\n")
        with measured(control, name, network, "list"):
            vms = backend.vms([pool])
        alive = sorted(vm.node for vm in vms if vm.state in (VmState.STARTING, VmState.RUNNING))
        if refused or alive != sorted(nodes):
            sys.exit(f"{len(alive)} of {count} VMs started: {next(iter(refused.values()), '')}")
        with measured(control, name, network, "delete"):
            refused = backend.stop(vms)
        if refused:
            sys.exit(f"{len(refused)} VMs were not deleted: {next(iter(refused.values()))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=500)
    count = parser.parse_args().nodes
    print(ROW.format("backend", "network", "call", "requests", "throttled", "seconds"))
    for name in ("cyclecloud", "azure"):
        for network in ("Ethernet", "InfiniBand"):
            with tempfile.TemporaryDirectory() as folder:
                run(name, network, count, Path(folder))
