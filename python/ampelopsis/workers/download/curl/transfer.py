"""One request on a libcurl easy handle, and what its end means."""

import ipaddress
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

import pycurl

from ampelopsis.model import Post, Verdict
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http, tls
from ampelopsis.web.urls import is_public, without_password

# An unwanted body up to this size is read all the same: that keeps the connection, and may show a challenge.
SPARE = 65536

# By libcurl's error code.
_REASONS = {3: "dns", 6: "dns", 5: "connect", 7: "connect", 97: "connect", 28: "timeout", 18: "truncated"}
_REASONS |= dict.fromkeys((35, 53, 54, 58, 59, 60, 66, 77, 80, 82, 83, 90, 91, 98), "tls")
_BROKEN_OFF = (16, 55, 56, 92)
_PROXY_FAILED = (5, 7, 97)
_NO_CONNECTION = (*_PROXY_FAILED, 56)
_TOO_LARGE = 100
_LASTING = (1, 3, 58, 60, 77, _TOO_LARGE)
_UNMARKED_END = "it has no length and its TLS stream ended without close_notify, so it counts once two tries end alike"


def private_address(address: object) -> Verdict:
    return Verdict("private_address", f"it is at the private address {address}, and you did not name its host")


@dataclass(slots=True)
class TransferRequest:
    """A request to make, and whom to tell how it goes."""

    url: str
    # Given the status and the header fields, returns how much of the body is wanted, or None.
    body_limit: Callable[[int, dict[str, str]], int | None]
    # Is told when the request leaves, which is after any connecting.
    on_sent: Callable[[float], None] | None
    on_response: Callable[[Response], None]
    # More header lines, such as those that make it conditional.
    conditions: Sequence[str] = ()
    # Certificates that the server leaves out may be fetched.
    may_repair_chain: bool = True
    # With none it is a GET. A POST is sent at most once: if it fails, whether to repeat it is the caller's choice.
    post: Post | None = None


class Transfer:
    """An easy handle that serves one host, a request at a time."""

    def __init__(self, options: dict[int, Any], guarded: bool) -> None:
        """If `guarded`, it refuses to connect to a private address."""
        self._headers = options[pycurl.HTTPHEADER]
        self._has_proxy = bool(options[pycurl.PROXY])
        self._handshake_only = pycurl.CONNECT_ONLY in options
        self.handle = handle = pycurl.Curl()
        self.request: TransferRequest
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._size = self._limit = 0
        self._stamping = self._is_altered = self._has_left = False
        self._refusal: Verdict | None = None
        self.response: Response
        for option, value in options.items():
            handle.setopt(option, value)
        handle.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        handle.setopt(pycurl.WRITEFUNCTION, self._write)
        if guarded:
            handle.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)

    def begin(self, request: TransferRequest) -> None:
        self.request, self._has_left = request, False
        if request.conditions or request.post or self._is_altered:
            self._set_method_and_headers(request)
        self._size = self._limit = 0
        self._refusal = None
        now = monotonic()
        self.response = Response(now, now)
        self.handle.setopt(pycurl.URL, request.url)
        if (request.on_sent or request.post) and not self._stamping:
            self._stamping = True
            self.handle.setopt(pycurl.PREREQFUNCTION, self._about_to_send)

    def _set_method_and_headers(self, request: TransferRequest) -> None:
        self._is_altered = bool(request.conditions or request.post)
        usual, extra = self._headers, list(request.conditions)
        if request.post:
            self.handle.setopt(pycurl.POSTFIELDS, request.post.body)
            usual = [line for line in usual if not line.lower().startswith(b"content-type:")]
            # If a server refused an Expect, libcurl would send the request again.
            extra += [f"Content-Type: {request.post.content_type}", "Expect:"]
        else:
            self.handle.setopt(pycurl.HTTPGET, 1)
        self.handle.setopt(pycurl.HTTPHEADER, usual + [line.encode("latin-1", "replace") for line in extra])

    @property
    def received(self) -> int:
        """The bytes of the body so far."""
        return self._size

    def _open_socket(self, _: int, address: Any) -> socket.socket | int:
        if not is_public(ipaddress.ip_address(address.addr[0])):
            self._refusal = private_address(address.addr[0])
            return int(pycurl.SOCKET_BAD)
        return socket.socket(address.family, address.socktype, address.protocol)

    def _about_to_send(self, *_: object) -> int:
        # When a kept connection closes with no answer, libcurl tries a new one. But the server may have acted.
        if self._has_left and self.request.post:
            return int(pycurl.PREREQFUNC_ABORT)
        self._has_left = True
        if self.request.on_sent:
            self.response.sent = monotonic()
            self.request.on_sent(self.response.sent)
        return int(pycurl.PREREQFUNC_OK)

    def _write(self, chunk: bytes) -> int | None:
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self._size > self._limit:
            if not self._limit:
                self._read_head()
                limit = self.request.body_limit(self.response.status or 0, self.response.headers)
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
        """Makes the response, given libcurl's error code and message."""
        response = self.response
        response.finished = monotonic()
        if code == pycurl.E_ABORTED_BY_CALLBACK and self.request.post:
            code, message = pycurl.E_GOT_NOTHING, "Empty reply from server"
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
        elif self._handshake_only and not code:
            fields = (field for certificate in self.handle.getinfo_raw(pycurl.INFO_CERTINFO) for field in certificate)
            response.raw = b"\n".join(value for name, value in fields if name == b"Cert")
        elif code or not response.status:
            broken_off = "truncated" if response.status else "connect"
            reason = _REASONS.get(code, broken_off if code in _BROKEN_OFF else "bad_response")
            if reason == "bad_response":
                response.status = None
            response.error = Verdict(reason, without_password(message or "the answer is not HTTP"))
            response.may_pass = code not in _LASTING
            self._name_cause(code, response.error)
        return response

    def _name_cause(self, code: int, error: Verdict) -> None:
        """Puts the cause of a failure of the proxy or of TLS in plain words, before libcurl's."""
        response, message = self.response, error.detail or ""
        if response.status:
            is_framed = "content-length" in response.headers or "transfer-encoding" in response.headers
            is_open_ended = not is_framed and (response.head or "").startswith("HTTP/1")
            if is_open_ended and code == pycurl.E_RECV_ERROR and " eof " in message.lower():
                response.error, response.unconfirmed = Verdict("truncated", _UNMARKED_END), True
        elif (
            self._has_proxy
            and code in _NO_CONNECTION
            and (status := self.handle.getinfo(pycurl.HTTP_CONNECTCODE)) >= 300
        ):
            response.error = Verdict("connect", f"the proxy answered HTTP {status}")
        elif self._has_proxy and code in _PROXY_FAILED:
            response.error = Verdict("connect", f"the proxy failed ({message})")
        # In TLS 1.3, a server's refusal comes after what the client takes for the end of the handshake.
        elif error.reason == "tls" or (code in _BROKEN_OFF and " alert " in message):
            cause = tls.cause(message)
            response.error = Verdict("tls", f"{cause} ({message})")
            response.may_pass &= cause not in tls.LASTING
            response.lacks_issuer = cause == tls.INCOMPLETE
