"""Take a cluster to the release that `packages.slurm.version` names: slurmdbd, controllers, nodes, then clients."""

from muster.schedulers.managed.operations.upgrade.controllers import controllers_first
from muster.schedulers.managed.operations.upgrade.nodes import nodes_then_clients

__all__ = ["controllers_first", "nodes_then_clients"]
