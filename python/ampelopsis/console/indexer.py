"""Brings the search index up to date in a thread, so that the search page, or an agent, need not wait."""

import threading
import time

from ampelopsis.analysis import search
from ampelopsis.config import Config
from ampelopsis.control import indexing
from ampelopsis.crawl import Crawl
from ampelopsis.errors import AmpelopsisError


class _StoppedError(Exception):
    """The console is closing."""


class BackgroundIndexer:
    """Runs one pass of indexing at a time, and keeps its progress and its error for the page to show."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._stopping = False
        self._rest_until: dict[str, float] = {}
        # The search mode of the latest pass.
        self.mode = "all"
        # How much of the pass is done, from 0 to 1.
        self.share = 0.0
        self.error: str | None = None

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def catch_up(self, mode: str, patience: float) -> None:
        """Starts a pass for a search mode unless one is running or has just ended, and waits `patience` seconds."""
        with self._lock:
            if self.running or time.monotonic() < self._rest_until.get(mode, 0):
                return
            thread = self._start(mode)
        thread.join(patience)

    def finish(self, mode: str, patience: float) -> bool:
        """Makes a pass for a search mode, after any that is running. Returns whether it ended within `patience`."""
        deadline, is_ours = time.monotonic() + patience, False
        while not is_ours:
            with self._lock:
                is_ours = not self.running
                thread = self._thread if self._thread and not is_ours else self._start(mode)
            thread.join(max(deadline - time.monotonic(), 0))
            if thread.is_alive():
                return False
        return True

    def _start(self, mode: str) -> threading.Thread:
        self.mode, self.share, self.error = mode, 0, None
        self._thread = threading.Thread(target=self._run, args=[mode], daemon=True)
        self._thread.start()
        return self._thread

    def _run(self, mode: str) -> None:
        started = time.monotonic()
        try:
            with Crawl(self._config) as crawl:
                self._index(crawl, mode)
        except _StoppedError:
            return
        except AmpelopsisError as error:
            self.error = str(error)
        # A running crawl is always ahead of the index, and must not be chased without a break.
        took = time.monotonic() - started
        self._rest_until[mode] = time.monotonic() + (min(3 * took, 300) if took > 2 else 0)

    def _index(self, crawl: Crawl, mode: str) -> None:
        status = crawl.status()
        if mode == "all":
            urls = status.queued + status.fetched + status.failed + status.skipped
            for steps, _ in enumerate(search.catch_up_all(crawl.connect()), 1):
                self._advance(steps * search.STEP, urls)
        pages = status.pages
        indexing.catch_up(
            crawl.connect, self._config, search.MODES[mode], lambda left: self._advance(pages - left, pages)
        )

    def _advance(self, done: int, total: int) -> None:
        self.share = min(max(done, 0) / max(total, 1), 0.99)
        if self._stopping:
            raise _StoppedError

    def stop(self) -> None:
        """Ends the pass after its current step."""
        self._stopping = True
        if self._thread:
            self._thread.join(30)
