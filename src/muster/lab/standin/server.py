"""Serves a stand-in over TLS, with the faults that concern whole requests."""

import json
import socket
import ssl
import time
import traceback
from contextlib import suppress
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock, Thread
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from muster.lab.standin.cloud import StandIn
from muster.lab.standin.faults import Fault
from muster.lab.standin.messages import Reply, Request

CONTROL = "/stand-in/"


class Front:
    """What lies between the sockets and a stand-in."""

    def __init__(self, cloud: StandIn) -> None:
        self.cloud = cloud
        self._lock = Lock()
        self._log: list[dict[str, Any]] = []

    def answer(self, request: Request, local: bool) -> Reply | None:
        """None cuts the connection. Only the machine itself may control the stand-in, not the lab's hosts."""
        with self._lock:
            try:
                if local and request.path.startswith(CONTROL):
                    result = self._control(request.path.removeprefix(CONTROL), request.json())
                    return _encoded(Reply(200, {"result": result}))
                reply = self._serve(request)
            except Exception as error:
                traceback.print_exc()
                reply = Reply(500, f"the stand-in failed: {error!r}".encode())
            entry = {"method": request.method, "path": request.path, "status": reply.status if reply else 0}
            self._log.append(entry | {"time": time.monotonic()})
            # Encoded under the lock: the next request may change the records that the reply is made of.
            return reply and _encoded(reply)

    def _serve(self, request: Request) -> Reply | None:
        strikes, subject = self.cloud.faults.strikes, f"{request.method} {request.path}"
        if strikes(Fault.DROP, subject):
            return None
        if strikes(Fault.THROTTLE, subject):
            return self.cloud.throttled(request)
        if strikes(Fault.SERVER_ERROR, subject):
            return self.cloud.broken(request)
        reply = self.cloud.handle(request)
        return None if strikes(Fault.DROP_REPLY, subject) else reply

    def _control(self, name: str, arguments: dict[str, Any]) -> Any:
        cloud = self.cloud
        match name:
            case "inject":
                cloud.faults.arm(Fault(arguments["fault"]), arguments["times"], arguments["match"])
            case "heal":
                cloud.faults.clear()
            case "unspent":
                return cloud.faults.unspent()
            case "requests":
                log, self._log = self._log, []
                return log
            case "machines":
                return [asdict(machine) for machine in cloud.machines.live]
            case "boot-from":
                cloud.machines.default_rootfs = Path(arguments["rootfs"])
            case "evict":
                (machine,) = (machine for machine in cloud.machines.live if machine.address == arguments["address"])
                cloud.machines.remove(machine)
                cloud.evicted(machine)
            case _:
                return cloud.command(name, arguments)
        return None


def _encoded(reply: Reply) -> Reply:
    if reply.body is None or isinstance(reply.body, bytes):
        return Reply(reply.status, reply.body or b"", reply.headers)
    return Reply(reply.status, json.dumps(reply.body).encode(), {"Content-Type": "application/json", **reply.headers})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # Buffered, so that the headers and the body leave together.
    server: "Server"

    def _answer(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, unquote(url.path), query, headers, body)
        reply = self.server.front.answer(request, local=self.client_address[0] == "127.0.0.1")
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = _answer

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, tls: ssl.SSLContext, front: Front) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.front, self._tls = listener, front, tls
        self._stopping = False
        listener.listen(socket.SOMAXCONN)

    def finish_request(self, request: Any, client_address: Any) -> None:
        # A client that distrusts the certificate, or goes away, is no fault of the server's.
        with suppress(OSError), self._tls.wrap_socket(request, server_side=True) as connection:
            super().finish_request(connection, client_address)

    def start(self) -> Thread:
        thread = Thread(target=self._serve, daemon=True)
        thread.start()
        return thread

    def _serve(self) -> None:
        # Unlike `serve_forever`, this needs no polling to learn of its end.
        while not self._stopping:
            self.handle_request()

    def stop(self, thread: Thread) -> None:
        self._stopping = True
        with suppress(OSError):
            socket.create_connection(self.socket.getsockname()).close()
        thread.join()
