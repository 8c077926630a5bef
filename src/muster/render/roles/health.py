"""The check that slurmd runs on each node at intervals."""

import json
import posixpath

from muster.config.sections.health import Health
from muster.render import layout, shares
from muster.render.daemons import slurmd_conf
from muster.render.facts import Facts, Host
from muster.render.gpus import host_cards
from muster.render.host_programs import LIBRARY, package_files
from muster.render.resources import File, RoleState
from muster.render.role import Role
from muster.render.templates import fill
from muster.site.model import Cluster
from muster.slurm.model import Settings

PROGRAM = "/usr/local/sbin/muster-health"
"""With no arguments it changes nothing: it prints what is wrong with the node, and exits 1 if anything is."""
OWN_DRAIN = "health check:"
"""How the reason starts when this check has drained a node."""
_FOLDER = f"{LIBRARY}/health"
_SLURMD_HOOK = f"{_FOLDER}/act"
_MODULES = ("health_check", "gpu_check", "gpu_fence", "gpus", "process", "slurm_output")
_GPU_CHECK = ["env", f"PYTHONPATH={LIBRARY}", "python3", "-BSm", "health.gpu_check", "--allow-busy"]


def _mounts(host: Host, health: Health) -> list[str]:
    return list(dict.fromkeys([*(share.path for share in shares.mounted(host)), *health.mounts]))


def _state(host: Host) -> RoleState | None:
    cluster, health = host.cluster, host.cluster.config.health
    if health is None or "compute" not in host.kinds:
        return None
    scripts = {f"{_FOLDER}/scripts/{index}": name for index, name in enumerate(health.scripts)}
    programs = [[posixpath.basename(name), [path]] for path, name in scripts.items()]
    if health.gpus and host_cards(host):
        programs.insert(0, ["GPU", _GPU_CHECK])
    settings = {
        "node": host.slurm_name,
        "scontrol": f"{layout.prefix(cluster)}/bin/scontrol",
        "slurm_conf": slurmd_conf(host),
        "mounts": _mounts(host, health),
        "free_space": [[path, *space] for path, space in health.free_space.items()],
        "programs": programs,
        **{key: getattr(health, key) for key in ("infiniband", "infiniband_nodes", "infiniband_links")},
    }
    path = f"{_FOLDER}/settings.json"
    return RoleState(
        files=(
            *package_files("health", _MODULES),
            *(File(script, cluster.assets[name], 0o700) for script, name in scripts.items()),
            File(path, json.dumps(settings, indent=1) + "\n"),
            File(PROGRAM, fill("health/check", library=LIBRARY, settings=path, act=False), 0o755),
            File(_SLURMD_HOOK, fill("health/check", library=LIBRARY, settings=path, act=True), 0o755),
        )
    )


def _slurm_settings(cluster: Cluster, facts: Facts) -> Settings:
    health = cluster.config.health
    return {"HealthCheckProgram": _SLURMD_HOOK, "HealthCheckInterval": str(health.interval)} if health else {}


ROLE = Role("health", _state, _slurm_settings)
