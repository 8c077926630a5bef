"""Start a stand-in: inside this process on loopback, or as a service of a lab.

The service is `python -m muster.lab.standin.launch CONFIG NAME MODULE:CLASS`.
"""

import json
import pkgutil
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from muster.errors import MusterError
from muster.lab import daemons, machine, tls
from muster.lab.lab import Lab
from muster.lab.standin.cloud import StandIn
from muster.lab.standin.control import Control, DirectControl
from muster.lab.standin.faults import Faults
from muster.lab.standin.machines import LabMachines, Machines
from muster.lab.standin.server import Front, Server


@contextmanager
def on_loopback(kind: type[StandIn], folder: Path, settings: Mapping[str, Any] = {}) -> Iterator[Control]:
    """Its VMs are records. The certificates are kept in `folder`."""
    certificates, faults = tls.certificates_in(folder), Faults()
    front = Front(kind(Machines(faults), faults, settings))
    with Server(socket.create_server(("127.0.0.1", 0)), certificates.server_context(), front) as server:
        thread = server.start()
        try:
            yield DirectControl(server.socket.getsockname()[1], certificates.ca, front)
        finally:
            server.stop(thread)


def in_lab(lab: Lab, name: str, kind: type[StandIn], settings: Mapping[str, Any] = {}) -> Control:
    """Its VMs are lab hosts. One that is running is left as it is, and keeps its settings."""
    port_file = _file(lab, name, "port")
    if not lab.service_is_running(name):
        port_file.unlink(missing_ok=True)
        machine.write_file(_file(lab, name, "json"), json.dumps(settings), 0o600)
        target = f"{kind.__module__}:{kind.__qualname__}"
        lab.start_service(name, [sys.executable, "-P", "-m", __name__, str(lab.config_path), name, target])
    while not port_file.exists():
        if not lab.service_is_running(name):
            raise MusterError(f"the {name} stand-in did not start:\n{daemons.log_tail(lab.service_log(name))}")
        time.sleep(0.1)
    return running_in(lab, name)


def running_in(lab: Lab, name: str) -> Control:
    return Control(int(_file(lab, name, "port").read_text()), tls.certificates(lab).ca)


def _file(lab: Lab, name: str, suffix: str) -> Path:
    return lab.state_dir / f"stand-in-{name}.{suffix}"


def _serve(config: str, name: str, target: str) -> None:
    lab, faults = Lab(config), Faults()
    settings = json.loads(_file(lab, name, "json").read_text())
    front = Front(pkgutil.resolve_name(target)(LabMachines(faults, lab), faults, settings))
    listeners = lab.listen()
    threads = [Server(listener, tls.certificates(lab).server_context(), front).start() for listener in listeners]
    machine.write_file(_file(lab, name, "port"), str(listeners[0].getsockname()[1]))
    threads[0].join()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
