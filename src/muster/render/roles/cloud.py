"""The autoscaler on each controller, and Slurm's power saving, which calls it."""

from muster.config.secrets import Secret
from muster.render import layout, power
from muster.render.facts import Facts, Host
from muster.render.pools import backend_half
from muster.render.resources import Command, Directory, File, Package, RoleState, Unit
from muster.render.role import Generated, Role
from muster.render.roles import munge
from muster.render.templates import fill
from muster.site.cloud import scaled_queues
from muster.site.model import Cluster

SERVICE = "muster-autoscale"
PROGRAM = f"/usr/local/sbin/{SERVICE}"
STATE_DIR = "/var/lib/muster/autoscale"
WAKE_FILE = f"/run/{SERVICE}/wake"
KEY_SECRET = "cloud-ssh"
MEMORY = "autoscaler"
"""The backends that may still have VMs. The autoscaler stays until it has seen the last one go."""
_SETTINGS = f"{power.HOME}/autoscale.json"
_ARCHIVE = f"{power.HOME}/autoscale.zip"
_VENV = f"{power.HOME}/venv"
_PACKAGES = {
    "apt": ("openssh-client", "python3-cryptography"),
    "dnf": ("openssh-clients", "python3.11-cryptography"),
}
_PYTHON = {"apt": "/usr/bin/python3", "dnf": "/usr/bin/python3.11"}


def backends(cluster: Cluster, facts: Facts) -> tuple[str, ...]:
    declared = (queue.config.backend for queue in scaled_queues(cluster))
    return tuple(sorted({*declared, *facts.memory.get(MEMORY, ())}))


def _secrets(cluster: Cluster) -> dict[str, Secret | Generated]:
    secrets: dict[str, Secret | Generated] = {}
    for backend in backends(cluster, Facts()):
        secrets |= {KEY_SECRET: Generated(), **munge.ROLE.secrets(cluster), **backend_half(backend).secrets(cluster)}
    return secrets


def _install(host: Host) -> Command:
    script = fill("cloud/install.sh", python=_PYTHON[host.distribution.manager], venv=_VENV, archive=_ARCHIVE)
    works = f"cmp {_ARCHIVE} {_VENV}/installed.zip && {_VENV}/bin/python -I -c 'import muster'"
    return Command(
        f"install the autoscaler in {_VENV}",
        check=("sh", "-c", works),
        run=("sh", "-c", script),
        undo=("rm", "-rf", _VENV, STATE_DIR),
    )


def _state(host: Host) -> RoleState | None:
    cluster, facts = host.cluster, host.facts
    if "controller" not in host.kinds or not (in_use := backends(cluster, facts)):
        return None
    # These import every role, and libraries that a site without cloud queues has no use for.
    from muster.render import autoscaler, runtime

    unit = fill(
        f"cloud/{SERVICE}.service",
        name=SERVICE,
        program=PROGRAM,
        wake_file=WAKE_FILE,
        slurm_user=layout.slurm_user(cluster),
    )
    power_programs = (
        File(path, fill("cloud/power.sh", action=path.rpartition("/")[2], wake_file=WAKE_FILE), 0o755)
        for path in power.PROGRAMS.values()
    )
    return RoleState(
        packages=tuple(map(Package, (*host.distribution.packages["venv"], *_PACKAGES[host.distribution.manager]))),
        directories=(Directory(power.HOME), Directory(STATE_DIR, 0o700)),
        files=(
            File(_ARCHIVE, runtime.archive(in_use), 0o600, restarts=(SERVICE,)),
            File(_SETTINGS, autoscaler.settings_text(cluster, facts), 0o600, restarts=(SERVICE,)),
            File(f"/etc/systemd/system/{SERVICE}.service", unit, restarts=(SERVICE,)),
            File(PROGRAM, fill(f"cloud/{SERVICE}.sh", venv=_VENV, settings=_SETTINGS), 0o755),
            *power_programs,
        ),
        commands=(_install(host),),
        units=(Unit(SERVICE),),
    )


ROLE = Role("cloud", _state, power.slurm_settings, power.partition_options, _secrets)
