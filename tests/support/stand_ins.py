"""What the tests of the cloud clients share. Importing `slept` or `only_loopback` turns it on for every test."""

import socket
import time
from types import SimpleNamespace

import pytest

from muster.clouds.azure.standin import limits
from muster.lab.standin.faults import Fault

WRITES = r"^(PUT|POST|PATCH|DELETE) (?!.*/oauth2/)"
REQUEST_FAULTS = (Fault.DROP, Fault.DROP_REPLY, Fault.THROTTLE, Fault.SERVER_ERROR)


def tls_folder(tmp_path_factory):
    """One for the whole run, so that the certificates are made once."""
    return tmp_path_factory.getbasetemp() / "tls"


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    """The pauses that were asked for. None takes time, and they alone refill the Azure stand-in's request limits."""
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: sum(pauses)))
    return pauses


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
