"""Samples the crawl's counters in a thread, for the overview's charts."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import pairwise
from typing import NamedTuple

from ampelopsis.crawl import Crawl
from ampelopsis.db import console_overview
from ampelopsis.errors import AmpelopsisError

SAMPLE_SECONDS = 2
WINDOW_SECONDS = 300


class Sample(NamedTuple):
    """The counters at one time on the monotonic clock."""

    at: float
    done: int
    queued: int
    unparsed: int


class Sampler:
    """Keeps the samples of the last few minutes."""

    def __init__(self, reading: Callable[[], AbstractContextManager[Crawl]]) -> None:
        self._reading = reading
        self._samples: deque[Sample] = deque(maxlen=WINDOW_SECONDS // SAMPLE_SECONDS + 1)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopping.is_set():
            with suppress(AmpelopsisError), self._reading() as crawl:
                now = console_overview.counters(crawl.connect())
                self._samples.append(Sample(time.monotonic(), now.done, now.queued, now.unparsed))
            self._stopping.wait(SAMPLE_SECONDS)

    def series(self) -> dict[str, list[tuple[float, float]]]:
        """Each chart's points, as (time, value). The rate stays at 0 when queueing URLs again lowers `done`."""
        samples = self._samples.copy()
        return {
            "rate": [(b.at, max(b.done - a.done, 0) / (b.at - a.at)) for a, b in pairwise(samples)],
            "queued": [(sample.at, sample.queued) for sample in samples],
            "unparsed": [(sample.at, sample.unparsed) for sample in samples],
        }

    def stop(self) -> None:
        """Ends the thread."""
        self._stopping.set()
        self._thread.join(2)
