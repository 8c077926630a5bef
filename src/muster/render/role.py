"""How a role tells the core what it wants."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from muster.config.secrets import Secret
from muster.render.facts import Facts, Host
from muster.render.resources import RoleState
from muster.site.model import Cluster, Queue
from muster.slurm.model import Settings


@dataclass(frozen=True)
class Generated:
    """A secret that is made once, on the controller."""

    size: int = 32
    """Random bytes."""
    text: bool = True
    """In hexadecimal."""
    seed_file: str = ""
    """A file whose content is taken instead, if the controller has it."""


@dataclass(frozen=True)
class Role:
    name: str
    """Its folder under roles/."""
    state: Callable[[Host], RoleState | None]
    """What it wants on a host. The `packages` role installs every role's packages in one go."""
    slurm_settings: Callable[[Cluster, Facts], Settings] = lambda cluster, facts: {}
    """Its part of slurm.conf. Flag lists are merged with other roles' and the admin's."""
    partition_options: Callable[[Cluster, Queue, Facts], Settings] = lambda cluster, queue, facts: {}
    secrets: Callable[[Cluster], Mapping[str, Secret | Generated]] = lambda cluster: {}
    """The secrets that it needs in `Facts.secrets`."""
    named_hosts: Callable[[Cluster], Iterable[str]] = lambda cluster: ()
    """Compute nodes that it treats specially, and so must see by name."""
