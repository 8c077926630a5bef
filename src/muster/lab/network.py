"""The lab's network: one bridge in a namespace of its own, with no route out."""

import os
import socket
from contextlib import ExitStack
from pathlib import Path

from muster.errors import MusterError
from muster.lab import kernel, machine
from muster.lab.model import GATEWAY, PREFIX_LENGTH

_BRIDGE = "lab0"


def create(namespace: Path) -> None:
    """Make the network unless it exists. It is pinned to its path only once it is whole."""
    if exists(namespace):
        return
    namespace.touch()
    with kernel.in_network(None):
        _ip(
            "link set lo up",
            f"link add {_BRIDGE} address {_mac(GATEWAY)} type bridge",
            f"address add {GATEWAY}/{PREFIX_LENGTH} dev {_BRIDGE}",
            f"link set {_BRIDGE} up",
        )
        kernel.bind(Path("/proc/thread-self/ns/net"), namespace)


def exists(namespace: Path) -> bool:
    return os.path.ismount(namespace)


def plug_in(namespace: Path, address: str) -> None:
    """Cable this process's network namespace to the bridge."""
    port = _port(address)
    _ip(
        "link set lo up",
        f"link add eth0 address {_mac(address)} type veth peer name {port} netns {namespace}",
        f"address add {address}/{PREFIX_LENGTH} dev eth0",
        "link set eth0 up",
    )
    with kernel.in_network(namespace):
        _ip(f"link set {port} master {_BRIDGE} up")


def unplug(namespace: Path, address: str) -> None:
    """The kernel would free a dead host's port only when its last socket times out, too late for the next boot."""
    if exists(namespace):
        with kernel.in_network(namespace):
            if _port(address) in (name for _, name in socket.if_nameindex()):
                machine.run(["ip", "link", "delete", _port(address)], check=False)


def listen(namespace: Path, port: int) -> tuple[socket.socket, socket.socket]:
    try:
        with ExitStack() as on_failure:
            local = on_failure.enter_context(socket.create_server(("127.0.0.1", port)))
            with kernel.in_network(namespace):
                inner = socket.create_server((GATEWAY, local.getsockname()[1]))
            on_failure.pop_all()
    except OSError as error:
        raise MusterError(f"the lab cannot listen on port {port}: {error.strerror}") from error
    return local, inner


def sshd_answers(namespace: Path, address: str) -> bool:
    with kernel.in_network(namespace):
        probe = socket.socket()
    with probe:
        probe.settimeout(5)
        try:
            probe.connect((address, 22))
            return probe.recv(4) == b"SSH-"
        except OSError:
            return False


def _ip(*commands: str) -> None:
    machine.run(["ip", "-batch", "-"], stdin="\n".join(commands) + "\n")


def _port(address: str) -> str:
    return f"host{socket.inet_aton(address).hex()}"


def _mac(address: str) -> str:
    """Follows from the address, so that the neighbours' ARP caches stay right when a host is started again."""
    return f"02:00:{socket.inet_aton(address).hex(':')}"
