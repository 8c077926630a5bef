"""A subject's part in the hosts and in slurm.conf."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from muster.config.secrets import Secret
from muster.render.ansible import Asking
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


class NodeCheck(NamedTuple):
    doing: str
    """Completes "could not ..."."""
    argv: tuple[str, ...]


@dataclass(frozen=True)
class Role:
    name: str
    """Its folder under roles/. Hosts record their resources under it, so it never changes."""
    state: Callable[[Host], RoleState | None]
    """What it wants on a host."""
    slurm_settings: Callable[[Cluster, Facts], Settings] = lambda cluster, facts: {}
    """Its part of slurm.conf. Flag lists are merged with other roles' and the admin's."""
    partition_options: Callable[[Cluster, Queue, Facts], Settings] = lambda cluster, queue, facts: {}
    secrets: Callable[[Cluster], Mapping[str, Secret | Generated]] = lambda cluster: {}
    """The secrets that it needs in `Facts.secrets`."""
    from_ansible: Callable[[Cluster, Asking], Iterable[tuple[str, str, str]]] = lambda cluster, asking: ()
    """What it makes of hosts' Ansible variables as a run begins: a host, a key for `Host.from_ansible`, and a text."""
    optional_secrets: tuple[str, ...] = ()
    """Also read from the controller, if it has them."""
    secrets_from_main: Callable[[Cluster], Iterable[str]] = lambda cluster: ()
    """Secrets that an additional cluster takes from the main one. Its work then waits for the main cluster's."""
    named_hosts: Callable[[Cluster], Iterable[str]] = lambda cluster: ()
    """Hosts that it treats specially, and so must see by name."""
    ports: Callable[[Host], Iterable[int | str]] = lambda host: ()
    """Those that other hosts must be able to reach."""
    mounts: Callable[[Host], Iterable[str]] = lambda host: ()
    """The paths at which it mounts something."""
    watched_packages: Callable[[Cluster], Iterable[str]] = lambda cluster: ()
    """What hosts must report on, though `state` does not list it."""
    node_checks: Callable[[Host, str], Mapping[str, NodeCheck]] = lambda host, node: {}
    """What a node must pass after its maintenance. A later role's check replaces one with the same key."""
    transient_drain: str = ""
    """How the reason starts of a drain that its program on the node makes and lifts by itself."""
    slurm_needs_it: bool = False
    """`--tags slurm` runs it too."""
    touches_jobs: bool = True
    """A change to its resources goes to a few nodes first, and is proved with test jobs."""
    own_queues: Callable[[Cluster, Facts], Mapping[str, Hashable]] = lambda cluster, facts: {}
    """Queues whose jobs run something that other queues' do not, each with what. Test jobs go through them too."""
    lenient_filters: Callable[[Cluster, Facts], Settings] = lambda cluster, facts: {}
    """Those of its settings that name a filter of jobs which refuses none."""
    can_roll_back: bool = True
    is_admins_own: bool = False
    """config.yml spells out its resources, so a plan shows each of them, and does not sum them up."""
    has_own_planner: bool = False
    """Its subject's planner puts its resources in place, and undoes them."""
    is_foundation: bool = False
    """What it installs can change what a host reports, so hosts are observed again before the other roles."""
    installs_packages: bool = False
    """It installs every role's packages in one transaction, as each costs seconds."""
    first_hosts: Callable[[Cluster], Iterable[str]] = lambda cluster: ()
    """They are through with it before the others begin."""
    is_local: bool = False
    """Its work neither needs another host's nor is needed by it. Between two such roles, a host waits for no other."""
    serving_hosts: Callable[[Cluster], Iterable[str]] = lambda cluster: ()
    """Those that running jobs cannot do without, such as file servers."""


def mounted_paths(host: Host) -> list[str]:
    return [path for role in host.cluster.registry.roles for path in role.mounts(host)]


def secrets_from_main(cluster: Cluster) -> list[str]:
    return [name for role in cluster.registry.roles for name in role.secrets_from_main(cluster)] if cluster.main else []
