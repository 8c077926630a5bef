"""Carry out a stage on the controller."""

import json

from ..plugin_utils.action import SKIPPED, Action, HostFailure, Result


class ActionModule(Action):
    _VALID_ARGS = frozenset({"stage"})

    def act(self) -> Result:
        session, stage = self.session, int(self._task.args["stage"])
        if not (offer := session.take(stage, self.host)):
            return dict(SKIPPED)
        cluster, text = offer
        request = json.loads(text)
        if "script" not in request:
            text = json.dumps(request | {"lost": [host for host, _ in session.noted("failed")]})
        # Until the reply is in, whatever goes wrong must stop the stages that follow.
        session.halt(cluster, f"{self.host}: the work on the controller was cut off")
        try:
            answer = self.ask_host("control", text)
        except HostFailure as failure:
            session.halt(cluster, f"{self.host}: {failure}")
            raise
        reply = {"notes": []} if "script" in request else json.loads(answer)
        session.note("notes", str(stage), [cluster, reply["notes"]])
        if "outdated" in reply:
            session.halt(cluster)
            return {"changed": False, "msg": f"{reply['outdated']}; planning again"}
        session.go_on(cluster)
        return {"changed": True}
