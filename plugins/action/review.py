"""Judge a round: end the run, roll back, or go round again."""

from ..plugin_utils.action import Action, Result

# isort: split
from muster.run.review import review


class ActionModule(Action):
    _requires_connection = False

    def act(self) -> Result:
        return self.conclude(review(self.session, self.console))
