"""A downloader whose pages somebody else fetches. It reads them itself, so their links are stored with them."""

import json
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from time import monotonic
from typing import Any

from ampelopsis.config import Config
from ampelopsis.db.frontier import Findings, Heartbeat, Stored, Want
from ampelopsis.db.session import Session
from ampelopsis.model import Claim, Link, Verdict
from ampelopsis.policy import options
from ampelopsis.policy.outcomes import Response
from ampelopsis.web import http
from ampelopsis.workers.download.downloader import Downloader
from ampelopsis.workers.download.host_lease import Lease
from ampelopsis.workers.parse.parse_batch import Keeper
from ampelopsis.workers.worker import Mode, StopFlag


@dataclass(frozen=True, eq=False)
class Request:
    """A URL to fetch now. Report it once, with page_crawled or request_failed."""

    url: str
    depth: int
    priority: int
    meta: Any
    _answer: Callable[[Response, list[Link] | None], None] = field(repr=False)


class Desk:
    """Where the caller's thread and the worker's meet."""

    def __init__(self, on_ready: Callable[[], None] | None) -> None:
        self.changed = threading.Condition()
        # Each with what to call when the caller takes it.
        self.ready: deque[tuple[Request, Callable[[], None]]] = deque()
        self.demand = 0
        # When the question was asked to which the database answered that no work is left.
        self.over_at = 0.0
        self.worker: Handout | None = None
        self._on_ready = on_ready

    def take(self) -> Request:
        request, taken = self.ready.popleft()
        taken()
        return request

    def announce(self) -> None:
        with self.changed:
            self.changed.notify_all()
        if self._on_ready:
            self._on_ready()


class Handout(Downloader):
    def __init__(self, desk: Desk, session: Session, config: Config, mode: Mode, stop: StopFlag) -> None:
        super().__init__(session, config, mode, stop)
        self._desk = desk
        self._outbox.makes_jobs = False
        self._unread: list[tuple[Stored, bytes, list[Link] | None]] = []
        self._held_back: dict[Lease, None] = {}
        Keeper(self.rules, config)  # Refuses now if the crawl's parser is missing.
        with desk.changed:
            desk.ready.clear()  # Their claims went with the last connection.
            desk.worker = self

    def hear(self, beat: Heartbeat) -> None:
        super().hear(beat)
        self.over = False
        if beat.outlook != "working":
            self._desk.over_at = self._sent_at
            self._desk.announce()

    def wanted(self) -> None:
        self._lineup.ready |= self._held_back
        self._held_back.clear()
        if sum(len(lease.waiting) for lease in self._leases.values()) < self._desk.demand:
            self._timetable.soon()

    def _lease(self, host: dict[str, Any], now: float) -> Lease:
        lease = super()._lease(host, now)
        lease.settings = replace(lease.settings, mime_whitelist=["*"])
        return lease

    def _want(self, lease: Lease, now: float) -> Want:
        """No more than the caller asks for, so that one request at a time follows the order exactly."""
        want = super()._want(lease, now)
        return want._replace(urls=max(min(want.urls, self._desk.demand - len(lease.waiting)), 0))

    def _advance(self, lease: Lease, now: float) -> None:
        if self._desk.demand:
            super()._advance(lease, now)
        else:
            self._held_back[lease] = None
            if lease.changed:
                self._timetable.by(now + 0.02)

    def _fetch(self, lease: Lease, claim: Claim, now: float) -> None:
        if claim.role == "sitemap":
            super()._fetch(lease, claim, now)
            return
        sent, taken_at = self._begin(lease, now), now

        def taken() -> None:
            """The caller may be busy for a long while first, and the delay counts from here."""
            nonlocal taken_at
            taken_at = monotonic()
            if sent:
                self.mailbox.post(partial(sent, taken_at))

        def answer(response: Response, links: list[Link] | None) -> None:
            response.started = response.sent = taken_at
            response.finished = monotonic()
            self.mailbox.post(lambda: self._page_ended(lease, claim, response, links))

        with self._desk.changed:
            self._desk.demand = max(self._desk.demand - 1, 0)
            self._desk.ready.append((Request(claim.url, claim.depth, claim.priority, claim.meta or {}, answer), taken))
        self._desk.announce()

    def _page_ended(self, lease: Lease, claim: Claim, response: Response, links: list[Link] | None = None) -> None:
        if claim.id not in lease.active:
            return
        unsent = lease.unsent
        self._request_ended(lease, response)
        if claim.role != "sitemap":
            lease.unsent = unsent  # This one was taken, so a request that was not is another.
        onward = None
        if links and response.status in http.REDIRECTS:
            onward = options.to_jsonb(json.loads(options.of(links[0]) or "{}") | {"modest": not links[0].refresh})
        elif links is not None and response.status not in http.REDIRECTS:
            claim = claim._replace(seed=False)  # Or else one that is a sitemap would be read as one.
        # With no body to compare, a page is never known to be unchanged.
        result, body = lease.answered(claim if response.raw else claim._replace(known=None), response, onward)
        if result.content_hash and body is not None and not result.unchanged:
            stored = Stored(
                *(0, lease.id, claim.id, claim.attempts + 1, claim.url, claim.depth, result.role or "page", claim.hops),
                *(claim.streak, claim.mark, result.content_type or "", result.head or ""),
                content_hash=sha256(body or claim.url.encode()).digest(),
                dictionary_id=None,
                frame=b"",
                status=result.status or 200,
                fetched_at=datetime.now(UTC),
                is_current=True,
                parser=claim.parser,
                meta=claim.meta,
            )
            self._unread.append((stored, body, links))

    def _findings(self) -> Findings | None:
        if not self._unread:
            return None
        keeper = Keeper(self.rules, self.config)
        for stored, body, links in self._unread:
            try:
                reading = keeper.read(stored, body, links)
            except ValueError as error:
                reading = Verdict("parse_error", str(error))
            keeper.keep(stored, reading)
        self._unread.clear()
        return keeper.found
