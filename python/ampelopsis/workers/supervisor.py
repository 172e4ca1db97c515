"""Runs workers as child processes, and replaces one that dies.

A page can kill the process that reads it, so even a single worker runs under a supervisor.
"""

import gc
import logging
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn

from ampelopsis.config import Config
from ampelopsis.errors import AmpelopsisError
from ampelopsis.workers import stages, worker
from ampelopsis.workers.child import start_child
from ampelopsis.workers.fork_server import SIGNALS
from ampelopsis.workers.repeated_messages import RepeatedMessages
from ampelopsis.workers.worker import Mode, StopFlag

# How long a worker has to hand its work back before it is killed.
GRACE = 1.0
MAX_DEATHS = 20


class _ToParent(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._pipe.send((record.levelno, str(record.msg), record.getMessage()))


def child_main(stage: str, config: Config, mode: Mode, parent: int, fd: int) -> NoReturn:
    """Its last message over `fd` is None if it is done, or the error that ended it."""
    try:
        pipe = Connection(fd, readable=False)
        # A terminal signals the whole process group, and it is for the parent to act on that.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        # A batch is thousands of tuples with no cycles, which the collector would visit again and again.
        gc.freeze()
        gc.set_threshold(50_000)
        stop = StopFlag(parent)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        logger = logging.getLogger("ampelopsis")
        logger.handlers, logger.propagate = [_ToParent(pipe)], False
        logger.setLevel(logging.INFO)
        try:
            worker.run(stages.worker_for(stage, config), stage, config, mode, stop)
            pipe.send(None)
        except AmpelopsisError as error:
            pipe.send(error)
        except Exception:
            pipe.send(AmpelopsisError(f"The {stage} worker met a bug in Ampelopsis:\n{traceback.format_exc()}"))
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()  # What the user's own code printed.
        os._exit(0)


@dataclass
class _Main:
    """What a child runs. It is pickled, unless the child is a fork of this process."""

    stage: str
    config: Config
    mode: Mode

    def __call__(self, parent: int, fd: int) -> NoReturn:
        child_main(self.stage, self.config, self.mode, parent, fd)

    def __reduce__(self) -> tuple[Any, ...]:
        from ampelopsis.config.parser_pickling import for_pickling

        return _Main, (self.stage, for_pickling(self.config), self.mode)


class _Child:
    def __init__(self, stage: str, config: Config, mode: Mode) -> None:
        self.stage = stage
        self.done = False
        self.pipe, theirs = Pipe(duplex=False)
        stages.worker_for(stage, config)  # What it imports here, each fork finds ready.
        with theirs:
            main = _Main(stage, config, mode)
            self._process = start_child(main, theirs.fileno(), unwanted=self.pipe.fileno())

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):  # Its fork server was killed, and the system has reaped it.
            os.kill(self._process.pid, number)

    def reap(self) -> int:
        self.pipe.close()
        return self._process.wait()


class Supervisor:
    def __init__(self, config: Config, mode: Mode, progress: Callable[[], object]) -> None:
        """`progress` returns something that changes whenever the crawl gets on."""
        self._config, self._mode = config, mode
        self._children: dict[Connection, _Child] = {}
        self._messages = RepeatedMessages()
        # Downloaders that have died since `progress` last gave a new value.
        self._deaths = 0
        self._progress = progress
        self._progress_seen: object = None

    def run(self, names: list[str], tick: Callable[[], None], interval: float) -> None:
        """Until every worker is done. Any exception, KeyboardInterrupt too, first stops them all."""
        try:
            for stage in names:
                self.start(stage)
            next_tick = time.monotonic() + interval
            while self._children:
                self._listen(next_tick - time.monotonic(), stopping=False)
                if time.monotonic() >= next_tick:
                    tick()
                    self._messages.sum_up()
                    next_tick = time.monotonic() + interval
        finally:
            self._stop()
            self._messages.sum_up(final=True)

    def has(self, stage: str) -> bool:
        return any(child.stage == stage for child in self._children.values())

    def start(self, stage: str) -> None:
        # A signal that came before the child has its handlers would be taken for the parent's.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        try:
            child = _Child(stage, self._config, self._mode)
            self._children[child.pipe] = child
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _listen(self, seconds: float, stopping: bool) -> None:
        for pipe in wait(list(self._children), max(seconds, 0)):
            assert isinstance(pipe, Connection)
            child = self._children[pipe]
            try:
                message = pipe.recv()
            except (EOFError, OSError):
                del self._children[pipe]
                status = child.reap()
                if not stopping and (status or not child.done):
                    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
                    self._replace(child.stage, str(cause))
                continue
            if isinstance(message, tuple):
                self._messages.add(*message)
            else:
                child.done = True
                if message and not stopping:
                    raise message

    def _replace(self, stage: str, cause: str) -> None:
        """A page that kills parsers costs only itself. What kills downloader after downloader may be on every URL."""
        if stage in stages.FETCHERS:
            seen, self._progress_seen = self._progress_seen, self._progress()
            self._deaths = self._deaths + 1 if seen == self._progress_seen else 1
            if self._deaths >= MAX_DEATHS:
                raise AmpelopsisError(
                    f"{self._deaths} {stage} workers in a row died ({cause}), and nothing was fetched in between. "
                    "If the crawl has a url_policy or download_preference of yours, that is the likely cause. "
                    "Nothing is lost: mend it, run retry, and resume."
                )
        self._messages.add(logging.WARNING, "died", f"A {stage} worker died ({cause}). Starting another.")
        time.sleep(0.05)
        self.start(stage)

    def _stop(self) -> None:
        try:
            for child in self._children.values():
                child.signal(signal.SIGTERM)
            deadline = time.monotonic() + GRACE
            while self._children and time.monotonic() < deadline:
                self._listen(deadline - time.monotonic(), stopping=True)
        finally:
            while self._children:
                child = self._children.popitem()[1]
                child.signal(signal.SIGKILL)
                child.reap()
