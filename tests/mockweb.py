"""Loopback web servers that answer with exactly the bytes they are given, or stall, drop and truncate."""

import itertools
import socket
import ssl
import struct
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

SO_TIMESTAMP = 29  # Linux's number for it, which the socket module does not name.


@dataclass
class Request:
    time: float
    target: str
    head: bytes
    connection: int
    encrypted: bool = False
    body: bytes = b""

    @property
    def method(self):
        return self.head.split(b" ")[0].decode()

    def header(self, name):
        fields = (line.partition(":") for line in self.head.decode("latin-1").split("\r\n")[1:])
        return next((value.strip() for key, _, value in fields if key.lower() == name), None)


@dataclass
class Stream:
    """Sends `first`, then `more` again and again until the client hangs up."""

    first: bytes
    more: bytes
    pause: float = 0.1


def raw(status, *headers, body=b"", close=True):
    lines = [f"HTTP/1.1 {status}", *headers, *["Connection: close"] * close]
    return b"".join((line if isinstance(line, bytes) else line.encode()) + b"\r\n" for line in lines) + b"\r\n" + body


def reply(status, *headers, body=b""):
    data = body.encode() if isinstance(body, str) else body
    return raw(status, f"Content-Length: {len(data)}", *headers, body=data, close=False)


def ok(body="<p>ok", type="text/html; charset=utf-8", *headers):
    return reply("200 OK", f"Content-Type: {type}", *headers, body=body)


def redirect(to, status="302 Found", *headers):
    return reply(status, b"Location: " + (to.encode() if isinstance(to, str) else to), *headers)


def links(*hrefs):
    return ok("".join(f'<a href="{href}">link</a>' for href in hrefs))


def robots(rules):
    return ok(rules, "text/plain")


def urlset(*locs):
    entries = "".join(f"<url><loc>{loc}</loc></url>" for loc in locs)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'.encode()


def tree(depth):
    """Routes for a ten-way tree of 11, 111, 1,111... pages, with a menu and links across."""

    def page(request):
        name = request.target[1:]
        children = [f"/{name}{n}" for n in range(10)] if len(name) < depth else []
        anchors = "".join(f'<a href="{href}">{href}</a>' for href in [*children, "/0", "/9", f"/{name[1:]}"])
        return ok(f"<title>Page {name}</title><p>This is page {name}.{anchors}")

    return {"/robots.txt": reply("404 Not Found"), "/*": page}


def slowly(seconds, response):
    def route(_):
        time.sleep(seconds)
        return response

    return route


def matches(target, pattern):
    return target.startswith(pattern[:-1]) if pattern.endswith("*") else target == pattern


class Server:
    """Accepts connections on loopback and gives each a thread."""

    def __init__(self, address="127.0.0.1", port=0):
        self._socket = socket.create_server((address, port), backlog=512)
        self._socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        self.host = f"{address}:{self._socket.getsockname()[1]}"
        self.port = self._socket.getsockname()[1]
        self._connections = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            for number in itertools.count():
                connection, _ = self._socket.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._guard, args=(connection, number), daemon=True).start()

    def _guard(self, connection, number):
        self._connections.add(connection)
        with suppress(OSError), connection:
            self.serve(connection, number)
        self._connections.discard(connection)

    def close(self):
        for each in (self._socket, *self._connections):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._socket.close()


def next_arrival(connection):
    """Waits for data, and says when the kernel got it, on the monotonic clock.

    A server's thread may wake much later, as when the tests' process collects garbage. By its own clock that request
    would be late, and the gap before the next too short.
    """
    _, stamps, *_ = connection.recvmsg(1, 64, socket.MSG_PEEK)
    if not stamps:
        return None
    seconds, microseconds = struct.unpack("ll", stamps[0][2])
    return time.monotonic() - (time.time() - seconds - microseconds / 1e6)


def read_head(file):
    head = b""
    while (line := file.readline()) and line != b"\r\n":
        if not head and not line[:1].isalpha():
            return b""
        head += line
    return head if line else b""


class Site(Server):
    """`routes` is by request target. "x*" matches a prefix, a list answers in turn, a function is asked."""

    def __init__(self, routes, address="127.0.0.1", port=0, tls: ssl.SSLContext | None = None):
        self.routes = routes
        self.log = []
        self.most_at_once = 0
        self._tls = tls
        self._turns = Counter()
        self._at_once = 0
        self._lock = threading.Lock()
        super().__init__(address, port)
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    @property
    def targets(self):
        """What was requested, in order, but for robots.txt and the guess at a sitemap that the site does not have."""
        routine = {"/robots.txt"} | ({"/sitemap.xml"} - self.routes.keys())
        return [request.target for request in self.log if request.target not in routine]

    def gaps(self):
        return [later.time - earlier.time for earlier, later in itertools.pairwise(self.log)]

    def answer(self, request):
        key = next((pattern for pattern in self.routes if matches(request.target, pattern)), None)
        route = self.routes.get(key, reply("404 Not Found"))
        with self._lock:
            self.log.append(request)
            self._turns[key] += 1
            route = route[min(self._turns[key], len(route)) - 1] if isinstance(route, list) else route
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            return route(request) if callable(route) else route
        finally:
            with self._lock:
                self._at_once -= 1

    def _speaks_tls(self, connection):
        return bool(self._tls)

    def _shake_hands(self, connection):
        """After a refusal it reads on. To close with data unread sends a reset, which may overtake the alert."""
        with connection.dup() as spare:
            try:
                return self._tls.wrap_socket(connection, server_side=True)
            except ssl.SSLError:
                spare.shutdown(socket.SHUT_WR)
                spare.settimeout(5)
                while spare.recv(65536):
                    pass
                raise

    def serve(self, connection, number):
        if encrypted := self._speaks_tls(connection):
            connection = self._shake_hands(connection)
        elif connection.recv(1, socket.MSG_PEEK) == b"\x16":  # A TLS handshake, on a plain port.
            connection.sendall(raw("400 Bad Request"))
            return
        with connection, connection.makefile("rb") as file:
            while True:
                arrived = None if encrypted else next_arrival(connection)
                if not (head := read_head(file)):
                    return
                target = head.split(b"\r\n")[0].split(b" ", 1)[1].rsplit(b" ", 1)[0].decode("latin-1")
                request = Request(arrived or time.monotonic(), target, head, number, encrypted)
                request.body = file.read(int(request.header("content-length") or 0))
                response = self.answer(request)
                if isinstance(response, Stream):
                    connection.sendall(response.first)
                    while True:
                        time.sleep(response.pause)
                        connection.sendall(response.more)
                connection.sendall(response)
                if b"Content-Length" not in response[:500] or b"Connection: close" in response[:500]:
                    return


class TwoSchemeSite(Site):
    """One host that answers both http and https, as real ones do on ports 80 and 443."""

    def _speaks_tls(self, connection):
        return connection.recv(1, socket.MSG_PEEK) == b"\x16"
