"""The safety checks' part in observing the controller, and in the roles' work."""

from collections.abc import Iterable

from muster.plan.context import PlanContext
from muster.plan.model import Phase
from muster.plan.planner import Planner
from muster.schedulers.managed.safety import needs, settings
from muster.subjects.firewall.resources import ROLE as FIREWALL


def _waiting_hosts(context: PlanContext, role: str, phase: Phase) -> Iterable[str]:
    """A port stays open for as long as its change waits."""
    if role != FIREWALL.name or phase is not Phase.TIDY or not context.running:
        return ()
    waiting = (key for hold in settings.holds(context, context.running) for key, _ in hold.part.values)
    return context.reachable if any("Port" in key for key in waiting) else ()


PLANNER = Planner("safety", queries=needs.queries, waiting_hosts=_waiting_hosts)
