"""Requests through one libcurl multi handle, driven by poll(2)."""

import ipaddress
import os
import select
import socket
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

import pycurl

from ampelopsis.config.settings import Settings
from ampelopsis.model import Verdict
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http
from ampelopsis.web.urls import address_of, is_public, without_password, without_port
from ampelopsis.workers.download.curl import cookies

BodyLimit = Callable[[int, dict[str, str]], int | None]

# An unwanted body up to this size is read all the same: that keeps the connection, and may show a challenge.
SPARE = 65536
CONNECT_SECONDS = 15.0
_ACCEPT = "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_POLL = {
    pycurl.POLL_IN: select.POLLIN,
    pycurl.POLL_OUT: select.POLLOUT,
    pycurl.POLL_INOUT: select.POLLIN | select.POLLOUT,
}

# By libcurl's error code.
_REASONS = {3: "dns", 6: "dns", 5: "connect", 7: "connect", 97: "connect", 28: "timeout", 18: "truncated"}
_REASONS |= dict.fromkeys((35, 53, 54, 58, 59, 60, 66, 77, 80, 82, 83, 90, 91, 98), "tls")
_BROKEN_OFF = (16, 55, 56, 92)
_TOO_LARGE = 100
_LASTING = (1, 3, 58, 60, 77, _TOO_LARGE)


def _private(address: object) -> Verdict:
    return Verdict("private_address", f"it is at the private address {address}, and you did not name its host")


def private_by_name(host: str) -> bool:
    address = address_of(host)
    return not is_public(address) if address else f".{without_port(host)}".rstrip(".").endswith(".localhost")


class Transfer:
    """An easy handle that serves one host, a request at a time."""

    def __init__(self, client: "Client") -> None:
        self.client = client
        self.handle = handle = pycurl.Curl()
        self.token: Any = None
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._size = self._limit = 0
        self._body_limit: BodyLimit
        self._on_sent: Callable[[float], None] | None = None
        self._stamping = self._conditional = False
        self._refusal: Verdict | None = None
        self.response: Response
        for option, value in client.options:
            handle.setopt(option, value)
        handle.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        handle.setopt(pycurl.WRITEFUNCTION, self._write)
        if client.guarded:
            handle.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)

    def begin(
        self,
        url: str,
        token: Any,
        body_limit: BodyLimit,
        on_sent: Callable[[float], None] | None,
        conditions: Sequence[str],
    ) -> None:
        if conditions or self._conditional:
            self._conditional = bool(conditions)
            extra = [line.encode("latin-1", "replace") for line in conditions]
            self.handle.setopt(pycurl.HTTPHEADER, dict(self.client.options)[pycurl.HTTPHEADER] + extra)
        self.token, self._body_limit, self._on_sent = token, body_limit, on_sent
        self._size = self._limit = 0
        self._refusal = None
        now = monotonic()
        self.response = Response(now, now)
        self.handle.setopt(pycurl.URL, url)
        if on_sent and not self._stamping:
            self._stamping = True
            self.handle.setopt(pycurl.PREREQFUNCTION, self._about_to_send)

    def _open_socket(self, _: int, address: Any) -> socket.socket | int:
        if not is_public(ipaddress.ip_address(address.addr[0])):
            self._refusal = _private(address.addr[0])
            return int(pycurl.SOCKET_BAD)
        return socket.socket(address.family, address.socktype, address.protocol)

    def _about_to_send(self, *_: object) -> int:
        if self._on_sent:
            self.response.sent = monotonic()
            self._on_sent(self.response.sent)
        return int(pycurl.PREREQFUNC_OK)

    def _write(self, chunk: bytes) -> int | None:
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self._size > self._limit:
            if not self._limit:
                self._read_head()
                limit = self._body_limit(self.response.status or 0, self.response.headers)
                self._limit = SPARE if limit is None else limit
                length = self.response.headers.get("content-length", "")
                # No use reading on to the limit, unless the first part is of use.
                if length.isdecimal() and len(length) < 20 and int(length) > max(self._limit, 2**20):
                    self._limit = min(self._limit, 2**20 if limit else 1)
                self._refusal = http.too_large(limit or SPARE)
            if self._size > self._limit:
                return 0
        return None

    def _read_head(self) -> None:
        """Of the last response: a proxy's, or one with a 1xx status, may come before it."""
        lines = self._lines
        start = len(lines) - 1
        while start > 0 and not (lines[start].startswith(b"HTTP/") and not lines[start - 1].strip()):
            start -= 1
        head = b"".join(lines[start:]).decode("latin-1")
        code = head[:20].split()[1:2]
        if code and code[0][:3].isdecimal() and int(code[0][:3]) >= 200:
            self.response.status, self.response.head, self.response.headers = int(code[0][:3]), head, http.fields(head)

    def end(self, code: int, message: str) -> Response:
        response = self.response
        response.finished = monotonic()
        # Lines with no code are a proxy's. A code with no lines is that of the handle's last request.
        if not self._limit and self._lines and self.handle.getinfo(pycurl.RESPONSE_CODE):
            if not self._lines[-1].strip():
                self._read_head()
            elif "too large" in message.lower():
                code = _TOO_LARGE
            elif not code or code in _BROKEN_OFF:
                code, message = pycurl.E_PARTIAL_FILE, "the connection closed within the headers"
        response.raw = b"".join(self._chunks)
        self._chunks.clear()
        self._lines.clear()
        if self._refusal and code == (pycurl.E_WRITE_ERROR if self._limit else pycurl.E_COULDNT_CONNECT):
            response.error, response.may_pass = self._refusal, False
        elif code or not response.status:
            broken_off = "truncated" if response.status else "connect"
            reason = _REASONS.get(code, broken_off if code in _BROKEN_OFF else "bad_response")
            if reason == "bad_response":
                response.status = None
            response.error = Verdict(reason, without_password(message or "the answer is not HTTP"))
            response.may_pass = code not in _LASTING
        return response


class Client:
    """One host's connections and cookies. Closing it closes them, so none outlasts a lease."""

    def __init__(self, settings: Settings, host: str, *, trusted: bool) -> None:
        self._share = pycurl.CurlShare()
        for kind in (pycurl.LOCK_DATA_COOKIE, pycurl.LOCK_DATA_CONNECT, pycurl.LOCK_DATA_SSL_SESSION):
            self._share.setopt(pycurl.SH_SHARE, kind)
        self.options = [(pycurl.SHARE, self._share), *_options(settings)]
        guarded = not (trusted or settings.allow_private)
        # Behind a proxy it is the proxy that resolves names, so only what a name itself shows can be refused.
        self.guarded = guarded and not settings.proxy_url
        self.refusal = _private(address_of(host) or "localhost") if guarded and private_by_name(host) else None
        self.idle = [Transfer(self)]
        self._jar = self.idle[0].handle
        self._saved: dict[cookies.Key, str] = {}
        if settings.cookie_file:
            self.load_cookies(cookies.read_file(settings.cookie_file))
        # The user's own cookies are a login, and are never stored.
        self._secret = self._cookies().keys()

    def load_cookies(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._jar.setopt(pycurl.COOKIELIST, line.encode("latin-1", "replace"))

    def cookie_lines(self) -> list[str]:
        return [line.decode("latin-1") for line in self._jar.getinfo_raw(pycurl.INFO_COOKIELIST)]

    def _cookies(self) -> dict[cookies.Key, str]:
        return cookies.by_key(self.cookie_lines())

    def adopt_cookies(self, lines: list[str]) -> None:
        """Takes in what the database has, where that is news."""
        stored = cookies.by_key(lines).items()
        news = {key: line for key, line in stored if self._saved.get(key) != line and key not in self._secret}
        self.load_cookies(news.values())
        self._saved |= news

    def cookie_changes(self) -> dict[cookies.Key, str | None]:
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
    options: list[tuple[int, Any]] = [
        (pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS),
        (pycurl.NOSIGNAL, 1),
        (pycurl.PATH_AS_IS, 1),
        (pycurl.COOKIEFILE, ""),  # Turns cookies on.
        (pycurl.HTTP_CONTENT_DECODING, 0),
        (pycurl.TIMEOUT_MS, int(settings.timeout * 1000)),
        (pycurl.CONNECTTIMEOUT_MS, int(min(settings.timeout, CONNECT_SECONDS) * 1000)),
        (pycurl.USERAGENT, settings.user_agent.encode()),
        (pycurl.HTTPHEADER, [line.encode() for line in headers.values()]),
        # Empty values keep libcurl from taking a proxy, or exceptions to ours, from the environment.
        (pycurl.PROXY, (settings.proxy_url or "").encode()),
        (pycurl.NOPROXY, ""),
    ]
    if ca_file := settings.ca_file or os.environ.get("SSL_CERT_FILE"):
        options.append((pycurl.CAINFO, os.fsencode(ca_file)))
    if settings.force_ipv6:
        options.append((pycurl.IPRESOLVE, pycurl.IPRESOLVE_V6))
    if settings.basic_auth:
        options.append((pycurl.USERPWD, settings.basic_auth.encode()))
    return options


class Transport:
    def __init__(self, watched: Iterable[int]) -> None:
        """`wait` also ends when one of the `watched` file descriptors is readable."""
        self._poll = select.poll()
        self._watched = set(watched)
        for fd in self._watched:
            self._poll.register(fd, select.POLLIN)
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_MAXCONNECTS, 100_000)
        self.running: dict[pycurl.Curl, Transfer] = {}

    def _watch(self, what: int, fd: int, *_: object) -> None:
        if what in _POLL:
            self._poll.register(fd, _POLL[what])
        else:
            with suppress(KeyError):
                self._poll.unregister(fd)

    def start(
        self,
        client: Client,
        url: str,
        token: Any,
        body_limit: BodyLimit,
        on_sent: Callable[[float], None] | None,
        conditions: Sequence[str] = (),
    ) -> None:
        """`on_sent` is told when the request leaves, which is after any connecting."""
        transfer = client.idle.pop() if client.idle else Transfer(client)
        transfer.begin(url, token, body_limit, on_sent, conditions)
        self.running[transfer.handle] = transfer
        self._multi.add_handle(transfer.handle)

    def wait(self, seconds: float) -> tuple[list[tuple[Any, Response]], list[int]]:
        """The requests that ended, with their tokens, and the watched descriptors that are readable."""
        multi = self._multi
        readable = []
        curl_ms = multi.timeout()
        running = len(self.running)
        if curl_ms == 0:
            _, running = multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        for fd, events in self._poll.poll(seconds * 1000 if curl_ms < 0 else min(seconds * 1000, curl_ms)):
            if fd in self._watched:
                readable.append(fd)
            else:
                mask = pycurl.CSELECT_OUT if events & select.POLLOUT else 0
                _, running = multi.socket_action(fd, mask | (pycurl.CSELECT_IN if events & ~select.POLLOUT else 0))
        if running == len(self.running):
            return [], readable
        _, succeeded, failed = multi.info_read()
        ended = [self._end(handle, 0, "") for handle in succeeded]
        return ended + [self._end(*failure) for failure in failed], readable

    def _end(self, handle: pycurl.Curl, code: int, message: str) -> tuple[Any, Response]:
        self._multi.remove_handle(handle)
        transfer = self.running.pop(handle)
        transfer.client.idle.append(transfer)
        return transfer.token, transfer.end(code, message)

    def abort(self) -> None:
        for handle in list(self.running):
            self._end(handle, pycurl.E_ABORTED_BY_CALLBACK, "")

    def close(self) -> None:
        self.abort()
        self._multi.close()
