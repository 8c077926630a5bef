"""The base of a stand-in cloud."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from muster.lab.standin.faults import Faults
from muster.lab.standin.machines import Machine, Machines
from muster.lab.standin.messages import Reply, Request


class StandIn(ABC):
    """Its methods are called one at a time, so they need no lock and must not wait."""

    def __init__(self, machines: Machines, faults: Faults, settings: Mapping[str, Any]) -> None:
        self.machines = machines
        self.faults = faults
        self.settings = settings

    @abstractmethod
    def handle(self, request: Request) -> Reply:
        """Answer as the real service does."""

    @abstractmethod
    def evicted(self, machine: Machine) -> None:
        """The cloud took a spot VM back, and the machine is gone."""

    def throttled(self, request: Request) -> Reply:
        return Reply(429, b"Too many requests", {"Retry-After": "1"})

    def broken(self, request: Request) -> Reply:
        return Reply(500, b"<html>Internal Server Error</html>")

    def command(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """What `Control.command` asks of this stand-in alone: to load, change or show its state. The result is JSON."""
        raise LookupError(f"the stand-in has no command {name!r}")
