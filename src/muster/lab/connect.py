"""ssh's ProxyCommand: connects to a lab host's sshd and hands the socket to ssh.

Run as `python -IS connect.py STATE_FOLDER HOST`. It starts with every login, so it imports nothing of Muster's.
It looks up no name and connects only inside the lab's namespace, so no login can leave the machine.
"""

import ctypes
import fcntl
import json
import os
import socket
import sys

_CONNECT_TIMEOUT = 20


def connect(folder: str, wanted: str) -> socket.socket:
    """Connect to the host with this name or address, leaving this thread in the lab's network."""
    with open(f"{folder}/lab.json", "rb") as record:
        hosts = json.load(record)["hosts"]
    # ssh passes names in lower case.
    name = next((name for name, host in hosts.items() if wanted.lower() in (name.lower(), host["address"])), None)
    if name is None:
        raise ConnectionError("the lab has no such host; `muster lab up` adds new hosts")
    if not _is_locked(f"{folder}/hosts/{name}/power"):
        raise ConnectionError("it is off; `muster lab up` starts it")
    with open(f"{folder}/network", "rb") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0) != 0:
            raise ConnectionError(f"cannot enter the lab's network: {os.strerror(ctypes.get_errno())}")
    connection = socket.socket()
    connection.settimeout(_CONNECT_TIMEOUT)
    connection.connect((hosts[name]["address"], 22))
    connection.settimeout(None)
    return connection


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


if __name__ == "__main__":
    try:
        established = connect(sys.argv[1], sys.argv[2])
        socket.send_fds(socket.socket(fileno=1), [b"\0"], [established.fileno()])
    except OSError as error:
        sys.exit(f"lab host {sys.argv[2]}: {error}")
