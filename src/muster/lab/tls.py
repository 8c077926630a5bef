"""A certificate authority for one lab, and the certificate that its stand-in servers present."""

import datetime
import ipaddress
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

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
    ca_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    addresses = [x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", GATEWAY)]
    ca_name = _name(f"Muster lab CA {x509.random_serial_number():x}")
    ca = _draft(ca_name, ca_key, ca_name, ca_key)
    server = (
        _draft(_name("Muster lab server"), key, ca_name, ca_key)
        .add_extension(x509.SubjectAlternativeName([*addresses, x509.DNSName("localhost")]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    machine.write_file(files.key, private, 0o600)
    # The CA file comes last: it marks the set as whole.
    for path, draft in ((files.certificate, server), (files.ca, ca)):
        machine.write_file(path, draft.sign(ca_key, hashes.SHA256()).public_bytes(pem))


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _draft(
    name: x509.Name, key: ec.EllipticCurvePrivateKey, issuer: x509.Name, issuer_key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    """With every extension that strict verification, the default from Python 3.13, asks for."""
    now = datetime.datetime.now(datetime.UTC)
    is_ca = key is issuer_key
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=3650))
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )
