"""Responses that have no length, and whose TLS stream ends without close_notify.

Nothing in one such response tells a whole body from one that was cut off. A second that ends alike does.
"""

from hashlib import sha256

from ampelopsis.policy.outcomes import Response

MAX_REMEMBERED = 100_000


class UnmarkedEnds:
    """Remembers how each such response ended, until its URL is tried again."""

    def __init__(self) -> None:
        self._endings: dict[int, bytes] = {}

    def compare(self, url: str, response: Response) -> None:
        """Clears the response's error if the URL's last one ended alike."""
        key, ending = hash(url), _ending(response.raw)
        if self._endings.pop(key, None) == ending:
            response.error, response.unconfirmed = None, False
            return
        if len(self._endings) >= MAX_REMEMBERED:
            del self._endings[next(iter(self._endings))]
        self._endings[key] = ending


def _ending(raw: bytes) -> bytes:
    """A page may differ each time. That is no matter if its format marks its end, which for gzip the decoder checks."""
    if raw.startswith(b"\x1f\x8b"):
        return b"gzip"
    return b"html" if raw[-200:].rstrip().lower().endswith(b"</html>") else sha256(raw).digest()
