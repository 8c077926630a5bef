"""Look at a host, and leave its reply for the plan."""

import time

from ..plugin_utils.action import SKIPPED, Action, HostFailure, Result

# isort: split
from muster.run.session import OBSERVE


class ActionModule(Action):
    def act(self) -> Result:
        session, asked = self.session, time.time()
        if not (offer := session.take(OBSERVE, self.host)):
            return dict(SKIPPED)
        cluster, request = offer
        try:
            reply = self.ask_host("observe", request)
        except HostFailure as failure:
            session.note("failed", self.host, [cluster, str(failure)])
            raise
        session.note("observed", self.host, {"reply": reply, "asked": asked, "answered": time.time()})
        return {"changed": False}
