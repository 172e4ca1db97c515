"""Finding a host's address without connecting to it.

libcurl does the look-up, so it resolves names exactly as the requests will, and they find the answer in its cache.
"""

import socket
from collections.abc import Callable
from typing import Any

import pycurl

from ampelopsis.config.settings import Settings
from ampelopsis.workers.download.curl.multi import Multi
from ampelopsis.workers.download.curl.transfer import Transfer, TransferRequest


class _Lookup(Transfer):
    """A request that is refused a socket for each address that it would try."""

    def __init__(self, settings: Settings) -> None:
        options = {
            pycurl.NOSIGNAL: 1,
            pycurl.HTTPHEADER: [],
            pycurl.PROXY: "",
            pycurl.FRESH_CONNECT: 1,
            pycurl.TIMEOUT_MS: int(min(settings.timeout, settings.connect_timeout) * 1000),
            pycurl.IPRESOLVE: pycurl.IPRESOLVE_V6 if settings.force_ipv6 else pycurl.IPRESOLVE_WHATEVER,
        }
        super().__init__(options, guarded=True)
        self.addresses: list[tuple[bool, str]] = []

    def _open_socket(self, _: int, address: Any) -> int:
        self.addresses.append((address.family != socket.AF_INET, address.addr[0]))
        return int(pycurl.SOCKET_BAD)


def look_up(multi: Multi, settings: Settings, url: str, then: Callable[[str | None], None]) -> None:
    """Gives `then` the first of the host's addresses in a fixed order, IPv4 before IPv6, or None if it has none."""
    lookup = _Lookup(settings)

    def ended(_: object) -> None:
        lookup.handle.close()
        then(min(lookup.addresses)[1] if lookup.addresses else None)

    multi.add(lookup, TransferRequest(url, lambda *_: None, None, ended))
