"""ssh's ProxyCommand: connects to a lab host's sshd and hands the socket to ssh.

Run as `python -IS connect.py STATE_FOLDER HOST`. It starts with every login, so it imports nothing of Muster's.
It looks up no name and connects only inside the lab's namespace, so no login can leave the machine.

Entering that namespace needs root. For the user who started the lab with sudo, a broker does it instead:
`connect.py STATE_FOLDER --broker UID`.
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
    if not is_locked(f"{folder}/hosts/{name}/power"):
        raise ConnectionError("it is off; `muster lab up` starts it")
    with open(f"{folder}/network", "rb") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0) != 0:
            raise ConnectionError(f"cannot enter the lab's network: {os.strerror(ctypes.get_errno())}")
    connection = socket.socket()
    connection.settimeout(_CONNECT_TIMEOUT)
    connection.connect((hosts[name]["address"], 22))
    connection.settimeout(None)
    return connection


def is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def ask_broker(folder: str, wanted: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as broker:
        if broker.connect_ex(f"{folder}/ssh/broker-{os.getuid()}") != 0:
            raise ConnectionError("the lab is not open to this user; run `muster lab up` as this user")
        broker.send(wanted.encode())
        message, descriptors, _, _ = socket.recv_fds(broker, 1024, 1)
    if not descriptors:
        raise ConnectionError(message.decode())
    return socket.socket(fileno=descriptors[0])


def serve(folder: str, uid: int) -> None:
    from threading import Thread

    path = f"{folder}/ssh/broker-{uid}"
    draft = f"{path}.{os.getpid()}"
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    os.umask(0o177)
    listener.bind(draft)
    listener.listen(socket.SOMAXCONN)
    os.chown(draft, uid, -1)
    os.rename(draft, path)
    while True:
        Thread(target=_answer, args=(folder, listener.accept()[0])).start()


def _answer(folder: str, client: socket.socket) -> None:
    with client:
        try:
            connection = connect(folder, client.recv(1024).decode(errors="replace"))
        except OSError as error:
            client.send(str(error).encode())
        else:
            with connection:
                socket.send_fds(client, [b"\0"], [connection.fileno()])


def main(folder: str, host: str) -> None:
    try:
        connection = connect(folder, host) if os.geteuid() == 0 else ask_broker(folder, host)
        socket.send_fds(socket.socket(fileno=1), [b"\0"], [connection.fileno()])
    except OSError as error:
        sys.exit(f"lab host {host}: {error}")


if __name__ == "__main__":
    if sys.argv[2] == "--broker":
        serve(sys.argv[1], int(sys.argv[3]))
    else:
        main(sys.argv[1], sys.argv[2])
