"""Brings the index up to date in a thread, so that a page of the console, or an agent, need not wait.

A pass has a goal: a mode of search, or a product of the index stage that a view shows, such as `content` or `facts`.
"""

import threading
import time
from collections.abc import Sequence
from statistics import fmean

from ampelopsis.analysis import search
from ampelopsis.audit import checks
from ampelopsis.config import Config, products
from ampelopsis.control import auditing
from ampelopsis.crawl import Crawl
from ampelopsis.db import console_urls, indexing, read_only
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.export.exporter import products_read

# The part of a pass for `all` that PostgreSQL's own index of words is taken to be.
_WORDS_SHARE = 0.2


def goals_of(session: Session, statement: str) -> list[str]:
    """The goals that a query reads."""
    searches = read_only.leads_to(session, statement, ["search", "search_hits"])
    return ["all"] * searches + products_read(session, statement)


def _products(goal: str) -> list[str]:
    return search.MODES.get(goal, [goal])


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
        # The goal of the latest pass.
        self.mode = "all"
        # How much of the pass is done, from 0 to 1.
        self.share = 0.0
        self.error: str | None = None

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def is_behind(self, session: Session, goal: str) -> bool:
        """Whether a pass for this goal has anything to do."""
        if goal == "all" and console_urls.index_is_behind(session):
            return True
        if goal == "facts" and not checks.are_current(session, self._config.local):
            return True
        return bool(indexing.backlog(session, _products(goal)))

    def catch_up(self, mode: str, patience: float) -> None:
        """Starts a pass for a goal unless one is running or has just ended, and waits `patience` seconds."""
        with self._lock:
            if self.running or time.monotonic() < self._rest_until.get(mode, 0):
                return
            thread = self._start(mode)
        thread.join(patience)

    def finish(self, mode: str, patience: float) -> bool:
        """Makes a pass for a goal, after any that is running. Returns whether it ended within `patience`."""
        deadline, is_ours = time.monotonic() + patience, False
        while not is_ours:
            with self._lock:
                is_ours = not self.running
                thread = self._thread if self._thread and not is_ours else self._start(mode)
            thread.join(max(deadline - time.monotonic(), 0))
            if thread.is_alive():
                return False
        return True

    def reach(self, session: Session, goals: Sequence[str], patience: float) -> str | None:
        """Finishes a pass for each goal that is behind. Returns None, or else a sentence on why one still is."""
        deadline = time.monotonic() + patience
        for goal in goals:
            if not self.is_behind(session, goal):
                continue
            if not indexing.may_index(session):
                return "The index is behind the crawl, and this role may only read. The crawl's owner can run: index"
            if not self.finish(goal, deadline - time.monotonic()):
                return f"The index is behind the crawl, and is catching up ({self.share:.0%}). Try again in a while."
            if self.error:
                return f"The index could not be brought up to date. {self.error}"
        return None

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
                self._advance(0, _WORDS_SHARE, steps * search.STEP / max(urls, 1))
        pages, start = max(status.pages, 1), self.share
        sources = products.with_sources(_products(mode))

        def advance(_: int) -> None:
            # A page waits for the last product until it has them all, so that count alone stands still for long.
            left = fmean(indexing.backlog(crawl.connect(), [name]) for name in sources)
            self._advance(start, 1, 1 - left / pages)

        auditing.catch_up(crawl.connect, self._config, _products(mode), advance)

    def _advance(self, start: float, end: float, done: float) -> None:
        """Notes how much is `done` of the stretch of the pass from `start` to `end`."""
        self.share = start + (end - start) * min(max(done, 0), 0.99)
        if self._stopping:
            raise _StoppedError

    def stop(self) -> None:
        """Ends the pass after its current step."""
        self._stopping = True
        if self._thread:
            self._thread.join(30)
