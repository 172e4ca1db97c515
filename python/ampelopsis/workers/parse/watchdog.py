"""Keeps one slow page from holding a parser for good, or from costing it its lease."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from ampelopsis.errors import AmpelopsisError
from ampelopsis.workers.worker import BEAT, StopFlag

T = TypeVar("T")
TICK = 0.25


class Overdue(BaseException):
    """The page has had its time."""


class Watchdog:
    """Interrupts a call that takes too long. It needs the main thread, since it works by signals."""

    def __init__(self, stop: StopFlag) -> None:
        self._stop = stop
        self._seconds = 0.0
        self._watching = False
        self._ticks = 0
        signal.signal(signal.SIGALRM, self._tick)

    @contextmanager
    def armed(self, seconds: float) -> Iterator[None]:
        """Within this, each `watch` may take that many seconds."""
        self._seconds = seconds
        signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        self._arm_last_resort()
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)

    def watch(self, call: Callable[[], T]) -> T:
        """Raises Overdue if the time runs out, or the worker is told to stop."""
        try:
            self._ticks, self._watching = 0, True
            return call()
        finally:
            self._watching = False

    def attempt(self, call: Callable[[], T]) -> tuple[T | None, str | None]:
        """As `watch`, but whatever goes wrong with the one page comes back as a sentence, in place of the result."""
        try:
            return self.watch(call), None
        except AmpelopsisError:
            raise
        except Overdue:
            return None, f"parsing took longer than parse_timeout = {self._seconds:g}"
        except Exception as error:
            return None, (str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}")[:2000]

    def _arm_last_resort(self) -> None:
        """A hang inside a C library lets no tick run. Then SIGPROF kills the process, which strikes the job."""
        signal.setitimer(signal.ITIMER_PROF, self._seconds + 2)

    def _tick(self, *_: object) -> None:
        """Time is counted in ticks, so that being frozen for a while is not held against a page."""
        self._arm_last_resort()
        self._ticks += 1
        if self._watching and (self._stop.raised or (self._ticks - 1) * TICK > self._seconds):
            self._watching = False
            raise Overdue


class KeepAlive:
    """Sends a worker's heartbeats from a thread, while the worker itself is busy with something else."""

    def __init__(self, heartbeat: Callable[[], object]) -> None:
        self._heartbeat = heartbeat
        # Whoever uses the connection within `running` holds this.
        self.connection_lock = threading.Lock()
        self._batches = 0
        self._running = False
        self._closed = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._batches += 1
        self._running = True
        try:
            yield
        finally:
            with self.connection_lock:
                self._running = False

    def close(self) -> None:
        self._closed.set()

    def _work(self) -> None:
        seen = 0
        while not self._closed.wait(BEAT):
            # The worker meets the same error with its own next call.
            with self.connection_lock, suppress(AmpelopsisError):
                if self._running and seen == self._batches:
                    self._heartbeat()
            seen = self._batches
