"""The rotation of Slurm's logs."""

import re

from muster.render import layout
from muster.render.facts import Host
from muster.render.resources import File
from muster.render.templates import fill


def log_rotation(host: Host, daemon: str, key: str) -> tuple[File, ...]:
    """It takes the place of Debian's file, which on Debian 12 has the daemon read its configuration again."""
    config = host.cluster.config
    log = re.sub("%[hn]", "*", layout.slurm_path(host.cluster, key))
    # A second entry for one log is an error, and a pattern that ends in * would match the rotated ones.
    packaged = host.platform.family == "el" and not config.packages.slurm.prefix
    if config.defaults != "muster" or packaged or not re.fullmatch(r"/[\w@+=./*-]+(?<!\*)", log):
        return ()
    return (File(f"/etc/logrotate.d/{daemon}", fill("daemons/logrotate", log=log, daemon=daemon)),)
