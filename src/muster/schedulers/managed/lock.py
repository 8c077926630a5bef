"""The lock on Muster's own controller. Every call of the control module takes or renews it."""

from muster.plan.context import PlanContext
from muster.plan.model import OnController
from muster.plan.state import FORMAT, save_state

CLOSING = OnController(({"op": "unlock"},))


def opening(context: PlanContext) -> OnController | None:
    """Makes sure that nobody has been there since the plan."""
    if not context.observed.controller:
        return None
    is_first = context.state.fresh_install is None
    noting = [save_state(format=FORMAT, began_bare=not context.running_files)] if is_first else []
    return OnController(({"op": "expect_state", "digest": context.state.digest}, *noting))
