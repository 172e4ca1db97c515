"""The server of the `broad` workload. It reads {"ADDRESS:PORT": seconds to answer, or null for never} as JSON.

Once standard input closes it prints its log, a line "TIME ADDRESS HOST" for each request. The time is the kernel's,
so that the server's own lateness does not show as impoliteness.
"""

import heapq
import json
import resource
import selectors
import socket
import struct
import sys
import time
from contextlib import suppress

PAGES = 5
SO_TIMESTAMP = 29


def answer(host, path):
    status, body = "404 Not Found", ""
    if path == "/" or path[1:].isdigit():
        status = "200 OK"
        body = f"<title>{host}{path}</title><p>{'A few words to store. ' * 40}"
        body += "".join(f'<a href="/{n}">Page {n}</a>' for n in range(1, PAGES))
    return f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    selector, log, due = selectors.DefaultSelector(), [], []
    for place, seconds in json.loads(sys.stdin.readline()).items():
        address, port = place.split(":")
        listener = socket.create_server((address, int(port)))
        listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        selector.register(listener, selectors.EVENT_READ, (True, address, seconds))
    selector.register(sys.stdin, selectors.EVENT_READ)
    print("ready", flush=True)
    while True:
        for key, _ in selector.select(max(due[0][0] - time.time(), 0) if due else None):
            if key.data is None:
                sys.stdout.writelines(log)
                return
            is_listener, address, seconds = key.data
            if is_listener:
                selector.register(key.fileobj.accept()[0], selectors.EVENT_READ, (False, address, seconds))
                continue
            try:
                request, stamps, *_ = key.fileobj.recvmsg(65536, 64)
            except OSError:
                request = b""
            if not request.startswith(b"GET "):
                selector.unregister(key.fileobj).fileobj.close()
                continue
            path, host = request.split()[1].decode(), request.partition(b"Host: ")[2].split()[0].decode()
            whole, micro = struct.unpack("qq", stamps[0][2])
            log.append(f"{whole}.{micro:06} {address} {host}\n")
            if seconds is not None:
                heapq.heappush(due, (time.time() + seconds, len(log), key.fileobj, answer(host, path)))
        while due and due[0][0] <= time.time():
            _, _, connection, response = heapq.heappop(due)
            with suppress(OSError):
                connection.sendall(response)


if __name__ == "__main__":
    main()
