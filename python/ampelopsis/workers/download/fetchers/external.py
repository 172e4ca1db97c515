"""The fetcher behind `Frontier`: it hands each request to the user's own program, on another thread."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import Any

from ampelopsis.config.settings import Settings
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http
from ampelopsis.workers.download.fetchers import Loop, PageRequest
from ampelopsis.workers.download.fetchers.curl import CurlFetcher


@dataclass(frozen=True, eq=False)
class Request:
    """A URL to fetch now. Report it once, with page_crawled or request_failed."""

    url: str
    depth: int
    priority: int
    meta: Any
    _answer: Callable[[Response], None] = field(repr=False)


class RequestQueue:
    """The requests that wait for the caller. Both threads use it, under `changed`, and it outlasts a reconnection."""

    def __init__(self, on_ready: Callable[[], None] | None) -> None:
        self.changed = threading.Condition()
        # Each with what to call when the caller takes it.
        self.ready: deque[tuple[Request, Callable[[], None]]] = deque()
        # How many more requests the caller has asked for.
        self.demand = 0
        # The last time at which the crawl is known to have had no work left.
        self.idle_at = 0.0
        self.loop: Loop | None = None
        self._on_ready = on_ready

    def ask_for(self, limit: int) -> None:
        """Has the downloader bring the ready requests up to `limit`."""
        before, self.demand = self.demand, max(limit - len(self.ready), 0)
        if self.loop and self.demand > before:
            self.loop.calls.post(self.loop.demand_grew)

    def take(self) -> Request:
        request, taken = self.ready.popleft()
        taken()
        return request

    def announce(self) -> None:
        """Wakes the caller."""
        with self.changed:
            self.changed.notify_all()
        if self._on_ready:
            self._on_ready()


class ExternalFetcher(CurlFetcher):
    """Sitemaps and POSTs are not the caller's to fetch, so curl still gets those."""

    brings_links = True

    def __init__(self, queue: RequestQueue, loop: Loop) -> None:
        super().__init__(loop)
        self._queue = queue
        # Answers that the caller has given, and that have yet to reach the loop's thread.
        self._answers_on_the_way = 0
        with queue.changed:
            queue.ready.clear()  # Their claims went with the last connection.
            queue.loop = loop

    def has_room(self) -> bool:
        return self._queue.demand > 0 and super().has_room()

    def demand(self) -> int:
        """No more than the caller asks for, and none ahead of its answers: one at a time keeps the order exactly."""
        with self._queue.changed:
            return 0 if self._answers_on_the_way else self._queue.demand

    def _deliver(self, request: PageRequest, response: Response) -> None:
        request.transfer.on_response(response)
        with self._queue.changed:
            self._answers_on_the_way -= 1
        self.loop.demand_grew()

    def adjust(self, settings: Settings, host: str) -> Settings:
        """What the caller reports is stored as it is, whatever its type, and even if it looks like an empty shell."""
        return replace(settings, mime_whitelist=["*"], render="never" if settings.render == "auto" else settings.render)

    def uses_login(self, host: str) -> bool:
        return False

    def crawl_is_idle(self, as_of: float) -> None:
        self._queue.idle_at = as_of
        self._queue.announce()

    def fetch(self, request: PageRequest) -> None:
        claim, queue, post = request.claim, self._queue, self.loop.calls.post
        if claim.role == "sitemap" or claim.post:
            super().fetch(request)
            return
        taken_at, is_answered = monotonic(), False

        def taken() -> None:
            """The caller may be busy for a long while first, and the delay counts from here."""
            nonlocal taken_at
            taken_at = monotonic()
            if request.transfer.on_sent:
                post(partial(request.transfer.on_sent, taken_at))

        def answer(response: Response) -> None:
            nonlocal is_answered
            if is_answered:
                return
            is_answered = True
            response.started = response.sent = taken_at
            response.finished = monotonic()
            if response.links is not None and response.status not in http.REDIRECTS:
                request.claim = request.claim._replace(seed=False)  # Or one that is a sitemap would be read as one.
            if not response.raw:  # With no body to compare, a page is never known to be unchanged.
                request.claim = request.claim._replace(stored_copy=None)
            with queue.changed:
                self._answers_on_the_way += 1
            post(partial(self._deliver, request, response))

        with queue.changed:
            queue.demand = max(queue.demand - 1, 0)
            queue.ready.append((Request(claim.url, claim.depth, claim.priority, claim.meta or {}, answer), taken))
        queue.announce()
