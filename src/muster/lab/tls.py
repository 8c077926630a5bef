"""A certificate authority for one lab, and the certificate that its stand-in servers present."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import trustme

from muster.lab import machine
from muster.lab.lab import Lab
from muster.lab.model import GATEWAY
from muster.lab.state import State


@dataclass(frozen=True)
class Certificates:
    ca: Path
    certificate: Path
    key: Path

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context


def certificates(lab: Lab) -> Certificates:
    """The lab's CA file, and a server certificate for 127.0.0.1 and the gateway. Made on first use."""
    State(lab.state_dir).require()
    return certificates_in(lab.state_dir / "tls")


def certificates_in(folder: Path) -> Certificates:
    """The same in any folder, for a stand-in server that runs without a lab."""
    files = Certificates(folder / "ca.pem", folder / "server.pem", folder / "server.key")
    if not files.ca.exists():
        with machine.locked(machine.make_folder(folder)):
            if not files.ca.exists():
                _issue(files)
    return files


def _issue(files: Certificates) -> None:
    # The authority's key is never stored, so trusting the CA file trusts this one certificate and no other.
    authority = trustme.CA(path_length=0, organization_name="Muster lab")
    server = authority.issue_cert("127.0.0.1", GATEWAY, "localhost")
    machine.write_file(files.key, server.private_key_pem.bytes(), 0o600)
    machine.write_file(files.certificate, server.cert_chain_pems[0].bytes())
    # The CA file comes last: it marks the set as whole.
    machine.write_file(files.ca, authority.cert_pem.bytes())
