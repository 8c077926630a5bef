"""Faults that a test or a rehearsal asks a stand-in for."""

import re
from dataclasses import dataclass
from enum import StrEnum


class Fault(StrEnum):
    # The server acts on these, matching "METHOD /path".
    DROP = "drop"
    """The connection is cut before the request is read."""
    DROP_REPLY = "drop-reply"
    """The request is carried out, and the connection is cut before the reply."""
    THROTTLE = "throttle"
    SERVER_ERROR = "server-error"
    # Each stand-in acts on these, once per VM, matching the VM's name.
    QUOTA = "quota"
    """The VM is refused at once."""
    CAPACITY = "capacity"
    """The VM is accepted, then fails, and stays until it is deleted."""
    STOP_ERROR = "stop-error"
    """The VM's deletion is refused. Where the protocol allows, the error hides inside a 202 reply."""
    # The machines act on this one.
    NEVER_BOOTS = "never-boots"


@dataclass
class _Armed:
    fault: Fault
    times: int
    pattern: re.Pattern[str]


class Faults:
    def __init__(self) -> None:
        self._armed: list[_Armed] = []

    def arm(self, fault: Fault, times: int, match: str) -> None:
        self._armed.append(_Armed(fault, times, re.compile(match, re.IGNORECASE)))

    def clear(self) -> None:
        self._armed.clear()

    def strikes(self, fault: Fault, subject: str) -> bool:
        """Whether the fault is due for this request or VM, which uses one of its times up."""
        for armed in self._armed:
            if armed.fault is fault and armed.times and armed.pattern.search(subject):
                armed.times -= 1
                return True
        return False

    def unspent(self) -> list[str]:
        return [armed.fault for armed in self._armed if armed.times > 0]
