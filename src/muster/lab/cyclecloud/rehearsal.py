"""A cluster's CycleCloud in a lab."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from muster.config.secrets import Secret
from muster.errors import InputError, MusterError
from muster.lab import machine
from muster.lab.cyclecloud.scheduler import set_up_scheduler
from muster.lab.cyclecloud.server import USERNAME, CycleCloudServer
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.lab.standin.control import Control
from muster.lab.standin.launch import in_lab
from muster.render.cyclecloud.arrays import array_queues, cluster_name, section
from muster.site.model import Cluster
from muster.site.vm_sizes import known_sizes

SERVICE = "cyclecloud"
_CA = "the lab's certificate authority"


def rehearsed(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    # Anybody who may use the lab must be able to read it; the lab's folder keeps the others out.
    password = lab.state_dir / "cyclecloud-password"
    if not password.exists():
        machine.write_file(password, secrets.token_hex())
    control = in_lab(lab, SERVICE, CycleCloudServer, {"password": password.read_text()})
    sizes = (queue.vm_size for queue in array_queues(cluster) if queue.vm_size)
    if unknown := [asdict(size) for size in sizes if size != known_sizes().get(size.name.lower())]:
        control.command("sizes", sizes=unknown)
    if settings.get("undeletable_arrays") == "true":
        control.command("configure", undeletable=True)
    if "cyclecloud_status" in settings and cluster.main is None:
        load_status(control, cluster_name(cluster), Path(settings["cyclecloud_status"]))
    if section(cluster).scheduler == "existing":
        set_up_scheduler(lab, cluster, control, password.read_text(), progress)
    return redirected(cluster, control, password)


def load_status(control: Control, cluster: str, path: Path) -> None:
    way_out = "save what GET /clusters/NAME/status returns"
    try:
        control.command("load", cluster=cluster, status=json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: is not JSON ({error}); {way_out}") from None
    except MusterError:
        raise InputError(f"{path}: is not a whole status reply of CycleCloud; {way_out}") from None


def redirected(cluster: Cluster, control: Control, password: Path) -> Cluster:
    own = {
        "url": control.url,
        "username": USERNAME,
        "password": Secret.model_validate({"file": str(password)}),
        "ca_file": _CA,
    }
    config = cluster.config.model_copy(update={"cyclecloud": section(cluster).model_copy(update=own)})
    return replace(cluster, config=config, assets={**cluster.assets, _CA: control.ca.read_bytes()})
