"""Plan a round from what was observed."""

from ..plugin_utils.action import Action, Result

# isort: split
from muster.run.rounds import plan_round


class ActionModule(Action):
    _requires_connection = False

    def act(self) -> Result:
        return self.conclude(plan_round(self.session, self.console))
