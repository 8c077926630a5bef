"""Carry out a stage on the control node, such as a call to a cloud."""

from ..plugin_utils.action import Action, Result

# isort: split
from muster.run.local_stage import run_locally
from muster.run.parent_death import die_with_parent


class ActionModule(Action):
    _requires_connection = False
    _VALID_ARGS = frozenset({"stage"})

    def act(self) -> Result | None:
        die_with_parent()
        return {"changed": True} if run_locally(self.session, int(self._task.args["stage"]), self.console) else None
