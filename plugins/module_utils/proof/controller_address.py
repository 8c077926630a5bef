"""Whether an address leads to the controller that runs on this host."""

from __future__ import annotations

import contextlib
import socket

from ..process import HostError

_SECONDS = 5


def check(address: str, port: int) -> None:
    """The host's own address will do, as slurmctld may listen there only after its restart. So will a forwarder."""
    with contextlib.suppress(OSError, UnicodeError):
        family, _, _, _, place = socket.getaddrinfo(address, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as own:
            own.bind(place)
        return
    try:
        socket.create_connection((address, port), _SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise HostError(
            f"SlurmctldAddr={address} is no address of this host, and slurmctld does not answer there on port {port}: "
            f"{getattr(error, 'strerror', None) or error}. Mend the setting, or bring the address up first"
        ) from None
