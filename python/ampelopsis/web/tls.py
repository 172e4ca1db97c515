"""Why a TLS connection failed, in plain words."""

import re

INCOMPLETE = "its certificate leads to no trusted authority"
UNTRUSTED = "its certificate is self-signed, or from an authority that is not trusted"
EXPIRED = "its certificate has expired"
NOT_YET_VALID = "its certificate is not valid yet"
WRONG_NAME = "its certificate is for another name"
WEAK = "its keys or signatures are too weak to be safe"
NO_TLS = "it does not speak TLS on that port"
RENEGOTIATION = "it needs legacy renegotiation, which is unsafe"
OLD_VERSION = "it speaks only a version of TLS that is too old to be safe"
CLIENT_CERTIFICATE = "it asks for a client certificate"
UNKNOWN_NAME = "it has no certificate for that name"
NO_AGREEMENT = "it refused the handshake: it shares no cipher with us, lacks a certificate for that name, or wants ours"
HUNG_UP = "it closed the connection during the handshake"
BAD_CA_FILE = "the file of trusted certificates cannot be read"
INVALID = "its certificate is not valid"
OTHER = "the TLS handshake failed"

# By what libcurl and OpenSSL say. The first match counts.
_CAUSES = {
    r"trust anchors|certificate (file|verify locations)": BAD_CA_FILE,
    r"subject name|subjectAltName|common name": WRONG_NAME,
    r"unable to get (local )?issuer|unable to verify the first": INCOMPLETE,
    r"self.signed": UNTRUSTED,
    r"has expired": EXPIRED,
    r"not yet valid": NOT_YET_VALID,
    r"too weak|key too small|wrong signature type|legacy sigalg": WEAK,
    r"legacy renegotiation": RENEGOTIATION,
    r"wrong version number|packet length too long|record layer failure": NO_TLS,
    r"unsupported protocol|protocol version": OLD_VERSION,
    r"certificate required|alert bad certificate": CLIENT_CERTIFICATE,
    r"unrecognized name": UNKNOWN_NAME,
    r"handshake failure|insufficient security|alert internal error": NO_AGREEMENT,
    r"unexpected (tls )?eof|reset by peer|SSL_ERROR_SYSCALL|closed abruptly": HUNG_UP,
    r"certificate": INVALID,
}
# Another attempt would end the same way.
LASTING = frozenset(_CAUSES.values()) - {NO_AGREEMENT, HUNG_UP}


def cause(message: str) -> str:
    """The cause that an error message of libcurl stands for."""
    return next((words for pattern, words in _CAUSES.items() if re.search(pattern, message, re.IGNORECASE)), OTHER)
