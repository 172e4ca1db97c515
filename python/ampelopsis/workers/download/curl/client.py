"""What the requests to one host share: connections, cookies and options."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pycurl

from ampelopsis.config.settings import Settings
from ampelopsis.web.urls import address_of, is_public, without_port
from ampelopsis.workers.download.curl import cookies
from ampelopsis.workers.download.curl.transfer import Transfer, private_address

_ACCEPT = "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_HANDSHAKE_ONLY = {pycurl.CONNECT_ONLY: 1, pycurl.OPT_CERTINFO: 1, pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}


def private_by_name(host: str) -> bool:
    """Whether the name alone shows that the host is private."""
    address = address_of(host)
    return not is_public(address) if address else f".{without_port(host)}".rstrip(".").endswith(".localhost")


def ca_file_of(settings: Settings) -> str | None:
    """The file of trusted certificates, unless they are the system's."""
    return settings.ca_file or os.environ.get("SSL_CERT_FILE") or None


class Client:
    """One host's connections and cookies. Closing it closes them, so none outlasts a lease."""

    def __init__(self, settings: Settings, host: str, *, trusted: bool, handshake_only: bool = False) -> None:
        """With `handshake_only` it sends no request, and a response's body is the server's unverified certificates."""
        self.settings, self.trusted = settings, trusted
        self._chains: set[bytes] = set()
        self._chains_reach_roots = True
        self._share = pycurl.CurlShare()
        for kind in (pycurl.LOCK_DATA_COOKIE, pycurl.LOCK_DATA_CONNECT, pycurl.LOCK_DATA_SSL_SESSION):
            self._share.setopt(pycurl.SH_SHARE, kind)
        self._options = {pycurl.SHARE: self._share, **dict(_options(settings))}
        if handshake_only:
            self._options |= _HANDSHAKE_ONLY
        guarded = not (trusted or settings.allow_private)
        # Behind a proxy it is the proxy that resolves names, so only what a name itself shows can be refused.
        self._guarded = guarded and not settings.proxy_url
        self.refusal = private_address(address_of(host) or "localhost") if guarded and private_by_name(host) else None
        self.idle = [Transfer(self._options, self._guarded)]
        self._jar = self.idle[0].handle
        self._saved: dict[cookies.Key, str] = {}
        if settings.cookie_file:
            self.load_cookies(cookies.read_file(settings.cookie_file))
        # The user's own cookies are a login, and are never stored.
        self._secret = self._cookies().keys()

    def take_transfer(self) -> Transfer:
        """An idle handle or a new one. Put it in `idle` when its request has ended."""
        transfer = self.idle.pop() if self.idle else Transfer(self._options, self._guarded)
        if self._chains:
            transfer.handle.setopt(pycurl.CAINFO_BLOB, b"".join(sorted(self._chains)))
            # Or libcurl would stop at an intermediate, and miss the limits that those above it set.
            transfer.handle.setopt(pycurl.SSL_OPTIONS, pycurl.SSLOPT_NO_PARTIALCHAIN * self._chains_reach_roots)
        return transfer

    def trust_chain(self, chain: Iterable[bytes], reaches_root: bool) -> None:
        """From now on the host is verified against such chains, in PEM. Each must itself have been verified."""
        self._chains.update(chain)
        self._chains_reach_roots &= reaches_root

    def load_cookies(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._jar.setopt(pycurl.COOKIELIST, line.encode("latin-1", "replace"))

    def cookie_lines(self) -> list[str]:
        return [line.decode("latin-1") for line in self._jar.getinfo_raw(pycurl.INFO_COOKIELIST)]

    def _cookies(self) -> dict[cookies.Key, str]:
        return cookies.by_key(self.cookie_lines())

    def reset_cookies(self) -> None:
        """Drops all cookies but those of the cookie_file."""
        self.load_cookies(["ALL", *(cookies.read_file(self.settings.cookie_file) if self.settings.cookie_file else ())])

    def adopt_cookies(self, lines: list[str], unsent: Mapping[cookies.Key, str | None] = {}) -> None:
        """Takes in what the database has, where that is news. The changes that it has yet to be sent are newer."""
        stored = ((key, unsent.get(key, line)) for key, line in cookies.by_key(lines).items())
        news = {key: line for key, line in stored if line and self._saved.get(key) != line and key not in self._secret}
        self.load_cookies(news.values())
        self._saved |= news

    def cookie_changes(self) -> dict[cookies.Key, str | None]:
        """The cookies that were set, or removed, since the last call."""
        before, self._saved = self._saved, {k: line for k, line in self._cookies().items() if k not in self._secret}
        return {key: self._saved.get(key) for key in before | self._saved if before.get(key) != self._saved.get(key)}

    def close(self) -> None:
        while self.idle:
            self.idle.pop().handle.close()
        self._share.close()


def _options(settings: Settings) -> list[tuple[int, Any]]:
    headers = {"accept": _ACCEPT}
    if settings.accept_compressed:
        headers["accept-encoding"] = "Accept-Encoding: gzip, deflate, br"
    headers |= {line.partition(":")[0].lower(): line for line in settings.extra_header}
    cookie = headers.pop("cookie", "").partition(":")[2].strip()
    options: list[tuple[int, Any]] = [
        (pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS),
        (pycurl.NOSIGNAL, 1),
        (pycurl.PATH_AS_IS, 1),
        (pycurl.BUFFERSIZE, 1 << 18),  # Fewer reads for a large body. All of a downloader's requests share it.
        (pycurl.COOKIEFILE, ""),  # Turns cookies on.
        (pycurl.HTTP_CONTENT_DECODING, 0),
        (pycurl.TIMEOUT_MS, int(settings.timeout * 1000)),
        (pycurl.CONNECTTIMEOUT_MS, int(min(settings.timeout, settings.connect_timeout) * 1000)),
        (pycurl.USERAGENT, settings.user_agent.encode()),
        (pycurl.HTTPHEADER, [line.encode() for line in headers.values()]),
        # Empty values keep libcurl from taking a proxy, or exceptions to ours, from the environment.
        (pycurl.PROXY, (settings.proxy_url or "").encode()),
        (pycurl.NOPROXY, ""),
    ]
    if cookie:  # As a header it would be a second line beside the jar's, and many servers read only one.
        options.append((pycurl.COOKIE, cookie.encode()))
    if ca_file := ca_file_of(settings):
        options.append((pycurl.CAINFO, os.fsencode(ca_file)))
    if settings.force_ipv6:
        options.append((pycurl.IPRESOLVE, pycurl.IPRESOLVE_V6))
    if settings.basic_auth:
        options.append((pycurl.USERPWD, settings.basic_auth.encode()))
    return options
