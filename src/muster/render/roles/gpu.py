"""GPU nodes: the driver, the check before jobs, and the lock-out."""

from muster.render import gpu_check
from muster.render.facts import Facts, Host
from muster.render.gpu_driver import driver_state
from muster.render.gpu_lock import lock_state
from muster.render.gpus import host_cards
from muster.render.resources import File, RoleState, combined
from muster.render.role import Role
from muster.render.templates import fill
from muster.site.model import Cluster
from muster.slurm.model import Settings


def _node_state(host: Host) -> RoleState:
    files = list(gpu_check.check_files(host)) if gpu_check.is_installed(host) else []
    if any(card.vendor == "nvidia" for card in host_cards(host)):
        files.append(File("/etc/systemd/system/slurmd.service.d/muster-gpu.conf", fill("gpu/slurmd.conf")))
    return RoleState(files=tuple(files))


def _state(host: Host) -> RoleState | None:
    state = combined(driver_state(host), _node_state(host), lock_state(host))
    return None if state == RoleState() else state


def _slurm_settings(cluster: Cluster, facts: Facts) -> Settings:
    """pam_slurm_adopt needs a step to put logins in."""
    adopts = cluster.config.gpu.lock_outside_jobs and any("login" not in cluster.kinds(node) for node in cluster.nodes)
    return {"PrologFlags": "Contain"} if adopts else {}


ROLE = Role("gpu", _state, _slurm_settings)
