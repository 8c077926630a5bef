"""The nodes and clients of a Slurm upgrade, once the controllers have had theirs."""

from muster.plan.feature import Feature
from muster.plan.upgrade import nodes_then_clients

FEATURE = Feature("upgrade", lambda situation, transition: nodes_then_clients(situation))
