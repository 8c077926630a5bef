"""The nodes and clients of a Slurm upgrade, once the controllers have had theirs."""

from muster.plan.feature import Feature
from muster.plan.upgrade import the_rest

FEATURE = Feature("upgrade", lambda situation, transition: the_rest(situation))
