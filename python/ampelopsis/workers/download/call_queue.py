"""Calls from other threads into a downloader's loop."""

import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress


class CallQueue:
    """Any thread may `post` a call. The loop sees `fd` become readable, and runs them with `deliver`."""

    def __init__(self) -> None:
        self._calls: deque[Callable[[], None]] = deque()
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        self.fd = self._reader.fileno()

    def post(self, call: Callable[[], None]) -> None:
        """Once the queue is closed, the call is dropped."""
        self._calls.append(call)
        with suppress(OSError):
            self._writer.send(b"!")

    def deliver(self) -> None:
        with suppress(BlockingIOError):
            self._reader.recv(65536, socket.MSG_DONTWAIT)
        while self._calls:
            self._calls.popleft()()

    def close(self) -> None:
        self._writer.close()
        self._reader.close()
