"""Brings the search index up to date in a thread, so that the search page need not wait."""

import threading
import time

from ampelopsis.analysis import search
from ampelopsis.config import Config
from ampelopsis.crawl import Crawl
from ampelopsis.errors import AmpelopsisError


class Indexer:
    """Runs one pass of indexing at a time, and keeps its progress and its error for the page to show."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._stopping = False
        self._rest_until = 0.0
        self.urls_seen = 0
        self.error: str | None = None

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def catch_up(self, patience: float) -> None:
        """Starts a pass unless one is running or has just ended, and waits up to `patience` seconds for it."""
        with self._lock:
            if self.running or time.monotonic() < self._rest_until:
                return
            self.urls_seen, self.error = 0, None
            self._thread = thread = threading.Thread(target=self._run, daemon=True)
            thread.start()
        thread.join(patience)

    def _run(self) -> None:
        started = time.monotonic()
        try:
            with Crawl(self._config) as crawl:
                for _ in search.catch_up(crawl.connect()):
                    self.urls_seen += search.STEP
                    if self._stopping:
                        return
        except AmpelopsisError as error:
            self.error = str(error)
        # A running crawl is always ahead of the index, and must not be chased without a break.
        took = time.monotonic() - started
        self._rest_until = time.monotonic() + (min(3 * took, 300) if took > 2 else 0)

    def stop(self) -> None:
        """Ends the pass after its current step."""
        self._stopping = True
        if self._thread:
            self._thread.join(30)
