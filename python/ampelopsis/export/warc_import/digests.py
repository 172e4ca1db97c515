"""The digests in WARC records, which writers spell in base 16, 32 or 64."""

import hashlib
from base64 import b32decode, b64decode
from collections.abc import Callable
from contextlib import suppress

_SIZES = {"md5": 16, "sha1": 20, "sha256": 32, "sha512": 64}


def canonical(digest: str) -> str | None:
    """A digest as ALGORITHM:HEX. None if its algorithm is unknown; a value that cannot be read is left as it is."""
    algorithm, _, value = digest.strip().partition(":")
    if (algorithm := algorithm.lower().replace("-", "")) not in _SIZES:
        return None
    value = value.rstrip("=")
    decoders: list[Callable[[], bytes]] = [
        lambda: bytes.fromhex(value),
        lambda: b32decode(value + "=" * (-len(value) % 8), casefold=True),
        lambda: b64decode(value + "==", altchars=b"-_"),
    ]
    for decode in decoders:
        with suppress(ValueError):
            if len(found := decode()) == _SIZES[algorithm]:
                return f"{algorithm}:{found.hex()}"
    return f"{algorithm}:{value[:200]!a}"


def algorithm_of(digest: str) -> str:
    """The algorithm of a canonical digest."""
    return digest.partition(":")[0]


def of(data: bytes, algorithm: str) -> str:
    """The canonical digest of `data`."""
    return f"{algorithm}:{hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()}"


def matches(digest: str | None, data: bytes) -> bool:
    """Whether `data` has this canonical digest. With none, it counts as a match."""
    return digest is None or of(data, algorithm_of(digest)) == digest
