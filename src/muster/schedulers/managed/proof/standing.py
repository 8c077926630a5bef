"""Where a cluster stands with its proof as a round begins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from muster.plan.context import PlanContext
from muster.plan.model import RestorePoint, Work
from muster.plan.transition import Transition
from muster.schedulers.managed import record
from muster.schedulers.managed.proof import testing
from muster.schedulers.managed.proof.targets import Target
from muster.schedulers.managed.proof.trial import Trial
from muster.slurm.model import SlurmConfig


class Wrapped(NamedTuple):
    """Work with its test jobs."""

    work: Work
    is_change: bool = False
    """To something that jobs depend on."""
    targets: Sequence[Target] = ()
    canaries: Sequence[str] = ()
    """The nodes that get the change before others do."""
    full: Sequence[str] = ()
    """The nodes that stay unproved even if its test jobs pass."""


@dataclass(frozen=True)
class Standing:
    context: PlanContext
    transition: Transition

    @cached_property
    def unproved(self) -> record.Unproved | None:
        return record.read(self.context)

    @cached_property
    def suspects(self) -> list[str]:
        return record.drained_by_change(self.context)

    @cached_property
    def points(self) -> tuple[RestorePoint, ...]:
        return record.restore_points(self.context)

    @cached_property
    def trial(self) -> Trial:
        return Trial(self.context, self.context.running or SlurmConfig(), self.transition.kept)

    @property
    def runs_tests(self) -> bool:
        return testing.is_on(self.context)

    @property
    def can_try_first(self) -> bool:
        """A canary shows nothing where jobs fail as it is, and would keep the repair from going out."""
        own = self.unproved
        is_broken = own and (own.has_failed or not (own.points or own.passed_elsewhere))
        is_settled = self.context.live and self.points and not self.context.state.attempt
        return bool(self.runs_tests and is_settled and not is_broken)
