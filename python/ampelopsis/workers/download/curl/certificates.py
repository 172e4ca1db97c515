"""Reading certificates, and checking that they lead to a trusted root."""

import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from OpenSSL import crypto

from ampelopsis.web.urls import normalize

Certificate = x509.Certificate
_FORMATS: tuple[Callable[[bytes], list[Certificate]], ...] = (
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
    pkcs7.load_pem_pkcs7_certificates,
)


def read(data: bytes) -> list[Certificate]:
    """The certificates in DER, PEM or PKCS #7; none if it is something else."""
    for load in _FORMATS:
        with suppress(Exception):  # A malformed file raises errors of many classes.
            return load(data)
    return []


def issuer_urls(certificate: Certificate) -> list[str]:
    """Where a certificate says that its issuer's is to be had (RFC 5280, 4.2.2.1)."""
    try:
        entries = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except Exception:  # It has no such extension, or any one is malformed.
        return []
    places = (each.access_location for each in entries if each.access_method == x509.OID_CA_ISSUERS)
    urls = (normalize(place.value) for place in places if isinstance(place, x509.UniformResourceIdentifier))
    return [url for url in urls if url]


@lru_cache(maxsize=16)
def _roots(ca_file: str | None) -> crypto.X509Store:
    store, system = crypto.X509Store(), ssl.get_default_verify_paths()
    # As for libcurl, every certificate in the file is trusted, be it a root or not.
    store.set_flags(crypto.X509StoreFlags.PARTIAL_CHAIN)
    with suppress(crypto.Error):
        store.load_locations(ca_file or system.cafile, None if ca_file else system.capath)
    return store


def verified_issuers(leaf: Certificate, untrusted: Sequence[Certificate], ca_file: str | None) -> list[Certificate]:
    """The chain above `leaf`, up to a trusted certificate. Raises ValueError, in OpenSSL's words, if there is none."""
    convert = crypto.X509.from_cryptography
    try:
        context = crypto.X509StoreContext(_roots(ca_file), convert(leaf), [convert(each) for each in untrusted])
        return [each.to_cryptography() for each in context.get_verified_chain()[1:]]
    except (crypto.X509StoreContextError, crypto.Error) as error:
        raise ValueError(str(error)) from None


def to_pem(certificate: Certificate) -> bytes:
    return certificate.public_bytes(Encoding.PEM)
