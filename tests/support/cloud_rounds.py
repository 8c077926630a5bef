"""One cloud's planner in rounds, with Slurm as a mere record."""

from dataclasses import replace

from muster.plan.consent import mass_removal_refusals
from muster.plan.observed import Live
from muster.schedulers.managed.plan.transition import transition
from muster.schedulers.managed.render.slurm_files import slurm_files


class CloudRounds:
    """A subclass gives `planner`, `plan_context`, `carry_out`, `state`, `partitions`, `jobs` and `slurm_answers`."""

    @property
    def live(self):
        return Live(False, self.partitions, {}, self.jobs) if self.state.applied and self.slurm_answers else None

    def _round(self, **options):
        context = self.plan_context(**options)
        moving = transition(context, self.planner.holds(context))
        plan = self.planner.plan(context, moving)
        refusals = (*plan.refusals, *mass_removal_refusals(self.planner.removals(context), context.options))
        return replace(plan, pending=(*moving.pending, *plan.pending), refusals=refusals), moving

    def plan(self, **options):
        return self._round(**options)[0]

    def apply(self, **options):
        for _ in range(6):
            plan, moving = self._round(**options)
            assert not plan.errors and not plan.refusals
            ready, files = [work for work in plan.work if work.stages], slurm_files(moving.final)
            if ready:
                self.carry_out(ready[0], **options)
            elif files != self.state.applied:
                self.state = replace(self.state, applied=files)
                self.partitions = {name: dict(queue.options) for name, queue in moving.final.partitions.items()}
            else:
                return plan
        raise AssertionError(f"it does not converge: {plan.steps}")
