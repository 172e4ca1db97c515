"""The crawl's queue, for a fetcher of your own."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from ampelopsis.config import Config
from ampelopsis.crawl import Crawl
from ampelopsis.errors import UsageError
from ampelopsis.model import FAILED_REASONS, Link, Verdict
from ampelopsis.policy import options
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http, posts
from ampelopsis.workers import worker
from ampelopsis.workers.download.downloader import Downloader
from ampelopsis.workers.download.fetchers.external import ExternalFetcher, Request, RequestQueue

# These describe the body as it travelled, and the caller gives it decoded.
_TRANSIT = ("content-encoding", "transfer-encoding", "content-length")


class Frontier:
    """Hands out URLs in the crawl's order, within its scope, robots.txt and delay, and records what became of them.

    A thread of its own keeps its claims alive. Those that are not reported go back to the queue when it
    closes or dies. `on_ready` is called from that thread when `next_requests` or `finished` may have news.
    """

    def __init__(
        self, config: str | Path | Config | None = None, *, on_ready: Callable[[], None] | None = None, **settings: Any
    ) -> None:
        self.crawl = Crawl(config, **settings)
        try:
            self.crawl.apply_rules()
        except BaseException:
            self.crawl.close()
            raise
        self._queue = RequestQueue(on_ready)
        self._stop = worker.StopFlag(None)
        self._error: BaseException | None = None
        self._seeded_at = time.monotonic()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        make = partial(Downloader, partial(ExternalFetcher, self._queue))
        try:
            worker.run(make, "download", self.crawl.config, worker.Mode(until_stopped=True), self._stop)
        except BaseException as error:
            self._error = error
            self._queue.announce()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stores all that has been reported."""
        self._stop.set()
        self._thread.join()
        self._stop.close()
        self.crawl.close()
        self._raise_error()

    def _raise_error(self) -> None:
        if error := self._error:
            self._error, self._queue.idle_at = None, float("inf")
            raise error

    def seed(self, *urls: str | Iterable[str], **options: Any) -> int:
        """As Crawl.seed."""
        added = self.crawl.seed(*urls, **options)
        self._seeded_at = time.monotonic()
        return added

    @property
    def finished(self) -> bool:
        """Whether nothing is left to hand out, here or in any other worker, nor is out and unreported."""
        self._raise_error()
        return self._queue.idle_at > self._seeded_at and not self._queue.ready

    def next_requests(self, limit: int = 1, timeout: float = 1.0) -> list[Request]:
        """Up to `limit` requests that may start now. It waits at most `timeout` seconds for the first."""
        queue = self._queue
        with queue.changed:
            queue.ask_for(limit)
            queue.changed.wait_for(lambda: self.finished or queue.ready, timeout)
            return [queue.take() for _ in range(min(limit, len(queue.ready)))]

    def __iter__(self) -> Iterator[Request]:
        """One request at a time until the crawl is finished. Report each before taking the next."""
        while not self.finished:
            yield from self.next_requests()

    def page_crawled(
        self,
        request: Request,
        links: Iterable[str | Link] | None = None,
        *,
        status: int = 200,
        headers: Mapping[str, str] = {},
        body: bytes = b"",
    ) -> None:
        """Reports any HTTP response. Without `links`, they are read from the body. It is stored within moments."""
        if not isinstance(body, bytes):
            raise UsageError(f"body must be bytes, not {type(body).__name__}.")
        given = None if links is None else [Link(each) if isinstance(each, str) else each for each in links]
        for link in given or ():
            try:
                options.of(link)
                posts.of(link)
            except ValueError as error:
                raise UsageError(f"{link.url}: {error}.") from None
        lines = [
            f"{name}: {' '.join(value.splitlines())}" for name, value in headers.items() if name.lower() not in _TRANSIT
        ]
        head = "".join(f"{line}\r\n" for line in (f"HTTP/1.1 {status}", *lines, ""))
        fields = {"content-type": "text/html"} | http.fields(head)
        request._answer(Response(0, 0, status=status, head=head, headers=fields, raw=body, links=given))

    def request_failed(
        self, request: Request, reason: str = "connect", detail: str | None = None, *, retry: bool = True
    ) -> None:
        """Reports that no response came. With `retry`, it is queued again as max_retries allows."""
        if reason not in FAILED_REASONS:
            raise UsageError(f"{reason!r} is not a reason for a failure. Choose from: {', '.join(FAILED_REASONS)}.")
        request._answer(Response(0, 0, error=Verdict(reason, detail), may_pass=retry))
