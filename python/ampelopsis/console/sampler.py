"""The console's two threads: one samples the counters for the charts, and one builds the search index."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import pairwise
from typing import NamedTuple

from ampelopsis.analysis import search
from ampelopsis.config import Config
from ampelopsis.crawl import Crawl
from ampelopsis.errors import AmpelopsisError

SAMPLE_SECONDS = 2
WINDOW_SECONDS = 300


class Sample(NamedTuple):
    at: float
    done: int
    queued: int
    unparsed: int


class Sampler:
    def __init__(self, reading: Callable[[], AbstractContextManager[Crawl]]) -> None:
        self._reading = reading
        self._samples: deque[Sample] = deque(maxlen=WINDOW_SECONDS // SAMPLE_SECONDS + 1)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopping.is_set():
            with suppress(AmpelopsisError), self._reading() as crawl:
                self._samples.append(Sample(time.monotonic(), *crawl.connect().row("console_counters")))
            self._stopping.wait(SAMPLE_SECONDS)

    def series(self) -> dict[str, list[tuple[float, float]]]:
        """Points of (time, value). Queueing URLs again lowers `done`, which is no negative speed."""
        samples = self._samples.copy()
        return {
            "rate": [(b.at, max(b.done - a.done, 0) / (b.at - a.at)) for a, b in pairwise(samples)],
            "queued": [(sample.at, sample.queued) for sample in samples],
            "unparsed": [(sample.at, sample.unparsed) for sample in samples],
        }

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(2)


class Indexer:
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
        """Starts a pass, and waits a moment for it, since a small crawl needs no more."""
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
        self._stopping = True
        if self._thread:
            self._thread.join(30)
