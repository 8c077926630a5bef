"""How a subject beyond Slurm's own files takes part in a plan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from muster.plan.model import Pending, Plan
from muster.plan.situation import Situation
from muster.plan.transition import Transition
from muster.site.model import Cluster


@dataclass(frozen=True)
class Feature:
    name: str
    plan: Callable[[Situation, Transition], Plan]
    """Called for every cluster, also one that no longer uses the feature. Transition says what this run removes."""
    queries: Callable[[Cluster], Mapping[str, Sequence[str]]] = lambda cluster: {}
    """Commands that the controller runs whenever it is observed, for `ControllerView.answers`."""
    holds: Callable[[Situation], Mapping[str, str]] = lambda situation: {}
    """Queues that must not be deleted yet, each with the reason."""
    observer: Callable[[Cluster], str | None] = lambda cluster: None
    """A "module:function" that takes a Context on the control node. Its result is `Facts.extras[name]`."""
    rollouts: Callable[[Situation], Iterable[Pending]] = lambda situation: ()
    """What is part of the way through, for status. Only the controllers have been observed."""
    machines: Callable[[Cluster], str | None] = lambda cluster: None
    """A "module:function" that takes a Context and `make: bool` before any host is contacted, and gives Machines."""


@dataclass(frozen=True)
class Machines:
    """Hosts that a feature creates. Until all exist, `plan` is the whole plan."""

    plan: Plan = field(default_factory=Plan)
    """With `make`, what was done; else what would be. Its work has no stages."""
    addresses: Mapping[str, str] = field(default_factory=dict)
    """Added to the cluster's."""
    connections: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """Ansible's variables for each host."""
    ready: bool = True
