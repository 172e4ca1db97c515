"""Stopping a Crawl's runs from any thread, and running one beside the caller: for `stream` and `arun`."""

import atexit
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress

from ampelopsis.analysis import pages
from ampelopsis.config import Config
from ampelopsis.db import history, hosts
from ampelopsis.db.lookup import Connect
from ampelopsis.db.session import Session
from ampelopsis.errors import DatabaseLostError
from ampelopsis.model import Status
from ampelopsis.readers.page import Page
from ampelopsis.store.bodies import Unpacker

log = logging.getLogger(__name__)

OnStatus = Callable[[Status], None]
# Runs the crawl, with a connection of its own, as one of the Runs that it is given.
Work = Callable[["Runs", OnStatus | None], Status]
# How often a stream looks for new pages, when it has yielded all.
POLL_SECONDS = 0.05


def _tell_why_empty(session: Session) -> None:
    """A stream gives no Status, so it would end without a word."""
    for seed in hosts.seeds_without_pages(session)[:5]:
        log.warning("%s gave no page (%s).", seed.url, seed.detail or seed.reason or "it led to none")


class _BackgroundRun:
    """A run on a thread of its own. `result` is done once its workers have ended."""

    def __init__(self, work: Work, progress: OnStatus | None) -> None:
        self._runs = Runs()
        self.result = Future[Status]()
        self.result.set_running_or_notify_cancel()
        self._thread = threading.Thread(target=self._run, args=(work, progress), name="ampelopsis", daemon=True)
        atexit.register(self.end)  # After the exit handlers, a daemon thread would never end.
        self._thread.start()

    def _run(self, work: Work, progress: OnStatus | None) -> None:
        try:
            self.result.set_result(work(self._runs, progress))
        except BaseException as error:
            self.result.set_exception(error)

    def stop(self) -> None:
        self._runs.stopping.set()

    def end(self) -> None:
        """Stops it, and waits until it has stopped."""
        self.stop()
        if threading.current_thread() is not self._thread and not self.result.done():
            self._thread.join()
        atexit.unregister(self.end)


class Runs:
    """The runs of one Crawl that are under way."""

    def __init__(self) -> None:
        # A run watches the event that was here when it began, so a stop never carries over to a later run.
        self.stopping = threading.Event()
        self._background: set[_BackgroundRun] = set()
        # How far in the feed of changes a stream had come when it was broken off.
        self._streamed: int | None = None

    def begin(self) -> threading.Event:
        """Is told that a run begins, and returns the event that stops it."""
        self._streamed = None
        return self.stopping

    def stop(self) -> None:
        """Asks every run to stop, and returns at once."""
        stopping, self.stopping = self.stopping, threading.Event()
        stopping.set()
        for run in self._background.copy():
            run.stop()

    def close(self) -> None:
        """Stops the runs in the background, and waits for them."""
        for run in self._background.copy():
            run.end()

    @contextmanager
    def _started(self, work: Work, progress: OnStatus | None, stopping: threading.Event) -> Iterator[_BackgroundRun]:
        run = _BackgroundRun(work, progress)
        try:
            self._background.add(run)
            if stopping.is_set():
                run.stop()
            yield run
        finally:
            run.end()
            self._background.discard(run)

    def stream(
        self, work: Work, progress: OnStatus | None, connect: Connect, config: Config, unpacker: Unpacker
    ) -> Iterator[Page]:
        """Runs the crawl, and yields the pages that come into the feed of changes. Then it raises what the run did."""
        resumed, stopping = self._streamed, self.begin()
        cursor = self._streamed = history.last_cursor(connect()) if resumed is None else resumed
        with self._started(work, progress, stopping) as run:
            has_ended = False
            while not has_ended:
                has_ended = bool(wait([run.result], POLL_SECONDS).done)
                try:
                    for reached, page in pages.stored_since(connect, config, unpacker, cursor):
                        cursor = self._streamed = reached
                        yield page
                except DatabaseLostError:
                    if has_ended:  # Until then, it waits for the database as the workers do.
                        raise
                except GeneratorExit:
                    run.end()
                    if run.result.done() and (error := run.result.exception()):  # Raised here, it would reach nobody.
                        log.warning("The crawl had failed before its stream was left: %s", error)
                    raise
            self._streamed = None
            if not run.result.result().pages:
                _tell_why_empty(connect())

    async def awaited(self, work: Work, progress: OnStatus | None) -> Status:
        """Runs the crawl, and calls `progress` on the event loop. If it is cancelled, the workers end first."""
        import asyncio

        loop = asyncio.get_running_loop()
        statuses = asyncio.Queue[Status | None]()

        def tell(status: Status | None) -> None:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(statuses.put_nowait, status)

        # Even with no `progress` the loop is woken: only then does a notebook's kernel act on an interrupt.
        with self._started(work, tell, self.begin()) as run:
            run.result.add_done_callback(lambda _: tell(None))
            try:
                while status := await statuses.get():
                    if progress:
                        progress(status)
            finally:
                run.stop()
                while not run.result.done():
                    await statuses.get()
            return run.result.result()
