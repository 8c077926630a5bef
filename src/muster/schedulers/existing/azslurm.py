"""The lab's stand-in for cyclecloud-slurm's `azslurm`: scale, resume NODES and suspend NODES. It runs on a lab host.

As with the real one, `scale` builds partitions from the live status and not from any template, writes each with
State=UP, overwrites its files whole, and restarts slurmctld.
"""

from __future__ import annotations

import json
import re
import ssl
import subprocess
import sys
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

_SETTINGS = Path("/opt/azurehpc/slurm/autoscale.json")


def _call(path: str, body: Any = None) -> Any:
    settings = json.loads(_SETTINGS.read_text())
    headers = {"Authorization": f"Basic {b64encode(settings['credentials'].encode()).decode()}"}
    request = Request(settings["url"] + path, body and json.dumps(body).encode(), headers)
    with urlopen(request, context=ssl.create_default_context(cadata=settings["ca"])) as reply:
        return json.load(reply)


def _queues(status: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any], dict[str, Any]]]:
    """Each array that becomes a partition, with the stem of its nodes' names, its settings and its bucket."""
    for array in status["nodearrays"]:
        configuration = array["nodearray"].get("Configuration", {})
        slurm = configuration.get("slurm", {})
        if slurm.get("autoscale") is not False and configuration.get("autoscale", {}).get("enabled") is not False:
            stem = re.sub(r"[^a-z0-9-]", "-", (slurm.get("node_prefix", "") + array["name"]).lower())
            yield array["name"], stem, slurm, array["buckets"][0]


def generate(status: dict[str, Any]) -> tuple[str, str]:
    """azure.conf and gres.conf."""
    partitions = gres = ""
    for name, stem, slurm, bucket in _queues(status):
        if not bucket["maxCount"]:
            continue
        machine, nodes = bucket["virtualMachine"], f"{stem}-[1-{bucket['maxCount']}]"
        cpus, gpus, nominal = machine["vcpuCount"], machine["gpuCount"], machine["memory"] * 1024
        memory = max(1024, int(nominal - max(1024, nominal * (slurm.get("dampen_memory") or 5) / 100)))
        threads = cpus // machine["pcpuCount"] if slurm.get("use_pcpu", True) else 1
        partitions += (
            f"PartitionName={slurm.get('partition', name)} Nodes={nodes} "
            f"Default={'YES' if slurm.get('default_partition') else 'NO'} "
            f"DefMemPerCPU={memory // cpus} MaxTime=INFINITE State=UP\n"
            f"Nodename={nodes} Feature=cloud STATE=CLOUD CPUs={cpus} ThreadsPerCore={threads} RealMemory={memory}"
            f"{f' Gres=gpu:{gpus}' if gpus else ''}\n"
        )
        files = f"/dev/nvidia[0-{gpus - 1}]" if gpus > 1 else "/dev/nvidia0"
        gres += f"Nodename={nodes} Name=gpu Count={gpus} File={files}\n" if gpus else ""
    return partitions, gres


def _scale() -> None:
    partitions, gres = generate(_call("/status"))
    Path("/etc/slurm/azure.conf").write_text(partitions)
    Path("/etc/slurm/gres.conf").write_text(gres)
    subprocess.run(["systemctl", "reset-failed", "slurmctld"], check=False)
    subprocess.run(["systemctl", "restart", "slurmctld"], check=True)


def _names(hostlist: str) -> list[str]:
    return subprocess.check_output(["scontrol", "show", "hostnames", hostlist], text=True).split()


def _resume(hostlist: str) -> None:
    arrays = {stem: name for name, stem, _, _ in _queues(_call("/status"))}
    attributes = {"CloudInit": json.loads(_SETTINGS.read_text())["startup"]}
    for stem, _, number in (name.rpartition("-") for name in _names(hostlist)):
        named = {"nameFormat": f"{stem}-%d", "nameOffset": int(number), "nodeAttributes": attributes}
        _call("/nodes/create", {"sets": [{"nodearray": arrays[stem], "count": 1, **named}]})


def main(command: str, hostlist: str = "") -> None:
    if command == "scale":
        _scale()
    elif command == "resume":
        _resume(hostlist)
    elif command == "suspend":
        _call("/nodes/shutdown", {"names": _names(hostlist)})
    else:
        sys.exit(f"the lab's azslurm has no command {command}")


if __name__ == "__main__":
    main(*sys.argv[1:])
