"""`firewall:`."""

from typing import Annotated

from muster.config.types import Keys, Many, Network, OnOrOff, Section


class Firewall(Section):
    """What to let through ufw or firewalld, on the hosts where one is on."""

    sources: Many[Network] = ()
    """The networks that may reach the cluster's ports. Default: any."""
    trusted: Many[Network] = ()
    """Networks that may reach every port, as the ranks of an MPI job must."""


class FirewallKeys(Keys):
    firewall: Annotated[Firewall | None, OnOrOff] = None
    """Default: ports are opened where a firewall is on, except with `defaults: slurm`."""
