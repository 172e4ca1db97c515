"""Certificates for tests, with the flaws and extensions that trustme does not make."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Certificate:
    """A server's if `name` is an address, and else an authority's. With no issuer it is self-signed."""

    def __init__(self, name, issuer=None, issuer_url=None, days=2):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        issuer, now, is_server = issuer or self, datetime.now(UTC), name[0].isdigit()
        period = now - timedelta(days=3), now + timedelta(days=days)
        builder = x509.CertificateBuilder(
            issuer.name, self.name, self.key.public_key(), x509.random_serial_number(), *period
        ).add_extension(x509.BasicConstraints(not is_server, None), True)
        if is_server:
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(name))]), False)
        if issuer_url:
            place = x509.AccessDescription(x509.OID_CA_ISSUERS, x509.UniformResourceIdentifier(issuer_url))
            builder = builder.add_extension(x509.AuthorityInformationAccess([place]), False)
        self.x509 = builder.sign(issuer.key, hashes.SHA256())
        self.pem = self.x509.public_bytes(Encoding.PEM)

    def server(self):
        """A context that sends this certificate alone."""
        key = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        Path("server.pem").write_bytes(key + self.pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("server.pem")
        return context
