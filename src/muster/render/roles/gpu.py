"""GPU nodes: the driver, the check before jobs, and the lock-out."""

from dataclasses import fields

from muster.render import gpu_check
from muster.render.facts import Facts, Host
from muster.render.gpu_driver import driver_state
from muster.render.gpu_lock import lock_state
from muster.render.gpus import slurm_cards, vendor_of
from muster.render.resources import File, RoleState
from muster.render.role import Role
from muster.render.templates import fill
from muster.site.model import Cluster
from muster.slurm.model import Settings


def _node_state(host: Host) -> RoleState:
    files = list(gpu_check.check_files(host)) if gpu_check.is_installed(host) else []
    if host.group and slurm_cards(host.group, host.hardware) and vendor_of(host.group, host.hardware) == "nvidia":
        files.append(File("/etc/systemd/system/slurmd.service.d/muster-gpu.conf", fill("gpu/slurmd.conf")))
    return RoleState(files=tuple(files))


def _state(host: Host) -> RoleState | None:
    parts = driver_state(host), _node_state(host), lock_state(host)
    kinds = [field.name for field in fields(RoleState) if any(getattr(part, field.name) for part in parts)]
    merged = {kind: tuple(item for part in parts for item in getattr(part, kind)) for kind in kinds}
    return RoleState(**merged) if merged else None


def _slurm_settings(cluster: Cluster, facts: Facts) -> Settings:
    """pam_slurm_adopt needs a step to put logins in."""
    adopts = cluster.config.gpu.lock_outside_jobs and any("login" not in cluster.kinds(node) for node in cluster.nodes)
    return {"PrologFlags": "Contain"} if adopts else {}


ROLE = Role("gpu", _state, _slurm_settings)
