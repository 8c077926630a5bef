"""A running stand-in's address, and the commands with which tests and rehearsals steer it."""

import json
import ssl
from dataclasses import dataclass
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

from muster.errors import MusterError
from muster.lab.standin.faults import Fault
from muster.lab.standin.machines import Machine
from muster.lab.standin.messages import Request
from muster.lab.standin.server import CONTROL, Front

ALWAYS = -1


@dataclass(frozen=True)
class Served:
    method: str
    path: str
    status: int
    """0 where the connection was cut."""
    time: float


@dataclass(frozen=True)
class Control:
    port: int
    ca: Path

    @property
    def url(self) -> str:
        """From this machine. A lab's hosts reach the same port at the lab's gateway."""
        return f"https://127.0.0.1:{self.port}"

    def inject(self, fault: Fault, times: int = 1, match: str = "") -> None:
        """`match` is a regular expression; `Fault` says what it is matched with."""
        self.command("inject", fault=fault, times=times, match=match)

    def heal(self) -> None:
        self.command("heal")

    def unspent(self) -> list[Fault]:
        """The faults that have not struck as often as was asked."""
        return [Fault(fault) for fault in self.command("unspent")]

    def requests(self) -> list[Served]:
        """Those since the last call."""
        return [Served(**entry) for entry in self.command("requests")]

    def machines(self) -> list[Machine]:
        """All that would be billed, whatever the cloud's API says of them."""
        return [Machine(**entry) for entry in self.command("machines")]

    def evict(self, address: str) -> None:
        self.command("evict", address=address)

    def boot_from(self, rootfs: Path) -> None:
        """A tree from `Lab.snapshot`, for the VMs that would boot the lab's stock system."""
        self.command("boot-from", rootfs=str(rootfs))

    def command(self, name: str, /, **arguments: Any) -> Any:
        status, body = self._post(CONTROL + name, json.dumps(arguments).encode())
        if status != 200:
            raise MusterError(body.decode(errors="replace"))
        return json.loads(body)["result"]

    def _post(self, path: str, body: bytes) -> tuple[int, bytes]:
        tls = ssl.create_default_context(cafile=self.ca)
        connection = HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=120)
        try:
            connection.request("POST", path, body)
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()


@dataclass(frozen=True)
class DirectControl(Control):
    """For a stand-in in this process, where a TLS handshake would take longer than the command."""

    front: Front

    def _post(self, path: str, body: bytes) -> tuple[int, bytes]:
        reply = self.front.answer(Request("POST", path, {}, {}, body), local=True)
        assert reply, "faults do not strike commands"
        return reply.status, reply.body
