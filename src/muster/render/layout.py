"""Where Slurm's files and programs lie on a host, and which user it runs as."""

from muster.render import layout
from muster.render.facts import Host
from muster.site.model import Cluster
from muster.slurm.options import canonical

DEFAULT_PATHS = {
    "StateSaveLocation": "/var/lib/slurm/slurmctld",
    "SlurmdSpoolDir": "/var/lib/slurm/slurmd",
    "SlurmctldPidFile": "/run/slurmctld/slurmctld.pid",
    "SlurmdPidFile": "/run/slurmd.pid",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
    "SlurmdLogFile": "/var/log/slurm/slurmd.log",
}
_SLURMS_OWN_PATHS = {"StateSaveLocation": "/var/spool", "SlurmdSpoolDir": "/var/spool/slurmd"}
SLURM_FILES = ("slurm.conf", "gres.conf", "cgroup.conf", "topology.conf")

SLURM_FILES_ROLE = "slurm_config"
"""The role under which hosts record those files. No subject has it, as the scheduler decides when they switch."""


def own_setting(cluster: Cluster, key: str, default: str = "") -> str:
    """The value that the file's `slurm:` gives an option."""
    return next((value for name, value in cluster.config.slurm.items() if canonical("slurm", name) == key), default)


def slurm_path(cluster: Cluster, key: str) -> str:
    defaults = _SLURMS_OWN_PATHS if cluster.config.defaults == "slurm" else DEFAULT_PATHS
    return own_setting(cluster, key, defaults.get(key, ""))


def slurm_user(cluster: Cluster) -> str:
    return own_setting(cluster, "SlurmUser", "root" if cluster.config.defaults == "slurm" else "slurm")


def prefix(cluster: Cluster) -> str:
    return cluster.config.packages.slurm.prefix or "/usr"


def config_dir(cluster: Cluster) -> str:
    slurm = cluster.config.packages.slurm
    return slurm.config_dir or (f"{slurm.prefix}/etc" if slurm.prefix else "/etc/slurm")


def slurm_conf(cluster: Cluster) -> str:
    return f"{config_dir(cluster)}/slurm.conf"


def cached_copy(cluster: Cluster) -> str:
    """Where a configless node keeps the slurm.conf that it fetched."""
    return f"{slurm_path(cluster, 'SlurmdSpoolDir')}/conf-cache/slurm.conf"


def slurmd_conf(host: Host) -> str:
    """The slurm.conf that a node's slurmd runs with."""
    return "/run/slurm/conf/slurm.conf" if host.configless else layout.slurm_conf(host.cluster)
