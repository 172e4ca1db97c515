"""The frontier: how workers share a crawl. The statements are in sql/routines/.

States. A URL is `queued`, then `fetched`, `failed` or `skipped`. A queued URL is in exactly one of
three places that count: the queue (due), the timers (due later) or a downloader's claim. A stored
body is in a parse job until what it says is stored. The crawl is complete when no URL is queued and
no job is left.

Guarantees.
  * Each hand-over is one statement, so it happens whole or not at all, and nothing needs repair.
  * A host is leased to one downloader at a time, which keeps its delay and connection limit.
  * Every hand-over names its worker, and fails once that worker's row is gone.
  * Whoever writes a host's URLs or queue holds the host's row lock. So a parser that enqueues and a
    downloader that finds the host empty cannot miss each other. Hosts are locked in order of id; the
    rare walk along redirects or links that breaks this order may deadlock, and is then sent again.

Failures.
  * A worker's connection closes: the next heartbeat of any other worker gives its claims back.
  * A worker freezes, is cut off, or dies behind a pooler: the same after `lease_seconds`.
  * Either way each claim gets a strike. With two, it is worked on alone; with five, it is `crashed`.
  * A request that was made but not stored is made again. A result is stored once.
  * The rules change under a worker: the epoch moves, and what it judged by the old ones is void.
  * The user steers a host under a downloader: that lease alone is revoked, with the same effect.
  * A notification is lost: workers also look three times a second.
"""

import os
import socket
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ampelopsis import readers
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db import schema
from ampelopsis.db.records.fetching import Body, ExchangeReply, FetchBatch, FetchResult, Holdings, HostAccess
from ampelopsis.db.records.offers import Heartbeat, InboxReceipt, Offers
from ampelopsis.db.records.parsing import ParseBatch, ParseReceipt, StoredFetch
from ampelopsis.db.session import Reply, Session
from ampelopsis.web.urls import host_of


class InboxRow(NamedTuple):
    id: int
    url: str
    options: dict[str, Any]


class Registration:
    """One worker's side of the protocol, for as long as its connection lasts.

    A method whose name starts with `send` returns at once. Its callback runs in a later `receive` or `wait`.
    """

    def __init__(self, session: Session, stage: str, settings: Settings, follow: bool) -> None:
        self._session, self._follow = session, follow
        self._on_reply: Callable[[Any], None] | None = None
        with schema.unchanged(session):
            self.id: int = session.value(
                "register_worker",
                stage=stage,
                name=f"{socket.gethostname()}:{os.getpid()}",
                instance=settings.instance,
                lease_seconds=settings.lease_seconds,
                pooled=session.pooled,
            )

    def leave(self) -> None:
        """Gives back all that the worker holds, with no strike against it."""
        if self._session.busy:
            self._session.finish()
        self._session.call("unregister_worker", worker=self.id)

    def heartbeat(self) -> Heartbeat:
        """Renews the worker's lease, reaps a dead worker, and tells how the crawl stands."""
        return Heartbeat(**self._session.call("send_heartbeat", worker=self.id, follow=self._follow).json())

    def send_heartbeat(self, then: Callable[[Heartbeat], None]) -> None:
        self._on_reply = lambda reply: then(Heartbeat(**reply))
        self._session.send("send_heartbeat", worker=self.id, follow=self._follow)

    def send_exchange(
        self,
        epoch: int,
        fetched: FetchBatch,
        parsed: ParseBatch,
        holds: Holdings,
        then: Callable[[ExchangeReply], None],
    ) -> None:
        """Stores a downloader's results, and claims more work for it."""
        self._on_reply = lambda reply: then(ExchangeReply.from_json(reply))
        arguments = fetched.arguments() | parsed.arguments() | vars(holds)
        self._session.send("exchange", worker=self.id, known_epoch=epoch, **arguments)

    def receive(self) -> None:
        """Takes in what the database has sent so far."""
        if reply := self._session.receive():
            self._deliver(reply)

    def wait(self) -> None:
        """Waits for the call that is on its way, if one is."""
        if self._session.busy:
            self._deliver(self._session.finish())

    def _deliver(self, reply: Reply) -> None:
        on_reply, self._on_reply = self._on_reply, None
        assert on_reply
        on_reply(reply.json())

    def host_access(self, name: str) -> HostAccess:
        self.wait()
        return next(iter(self._session.records(HostAccess, "host_access", name=name)), HostAccess())

    def claim_jobs(self, after: int, max_pages: int, max_bytes: int) -> list[StoredFetch]:
        """Claims bodies to parse, from the jobs whose ids are above `after`."""
        limits = {"max_pages": max_pages, "max_bytes": max_bytes}
        return self._session.call("claim_jobs", worker=self.id, after=after, **limits).records(StoredFetch)

    def outdated_versions(
        self, pages: Iterable[StoredFetch], rules: Rulebook, recipe: Callable[[Settings], int | None]
    ) -> dict[tuple[int, int], StoredFetch]:
        """By URL id and attempt: the version before each of these pages, where other code than today's read it."""
        later = [page for page in pages if page.attempt > 1 and page.url is not None and page.role != "sitemap"]
        if not later:
            return {}
        settings = [rules.for_host(host_of(page.url)) for page in later]
        rows = self._session.dicts(
            "outdated_versions",
            host_ids=[page.host_id for page in later],
            url_ids=[page.url_id for page in later],
            attempts=[page.attempt for page in later],
            readers=[
                readers.version(page.content_type, its.documents) for page, its in zip(later, settings, strict=True)
            ],
            recipes=list(map(recipe, settings)),
        )
        return {(row["url_id"], row.pop("before_attempt")): StoredFetch(**row) for row in rows}

    def finish_jobs(self, epoch: int, parsed: ParseBatch) -> tuple[int, ParseReceipt | None]:
        """Returns the crawl's epoch, and no receipt if that has moved and so nothing was stored."""
        reply = self._session.call("finish_jobs", worker=self.id, known_epoch=epoch, **parsed.arguments()).json()
        return reply["epoch"], reply["parsed"] and ParseReceipt(**reply["parsed"])

    def inbox(self) -> list[InboxRow]:
        """The oldest rows that enqueue() has added."""
        return self._session.records(InboxRow, "inbox")

    def admit_inbox(self, receipts: list[InboxReceipt], seeds: Offers) -> None:
        self._session.call("admit_inbox", worker=self.id, receipts=receipts, **seeds.as_seeds())


def add_seeds(session: Session, batches: Iterable[Offers], instance: str | None) -> int:
    """Returns how many are new. The next batch is made while the database takes in the last."""
    added = 0
    with schema.unchanged(session):
        session.run("begin_seeding", pooled=session.pooled)
    try:
        for batch in batches:
            values = session.encode("add_seeds", seeder=instance, **batch.as_seeds())
            if session.busy:
                added += session.finish().rows()[0][0]
            session.send_encoded("add_seeds", values)
    finally:
        if session.busy and not session.connection.closed:
            added += session.finish().rows()[0][0]
        if not session.connection.closed:
            session.run("end_seeding", pooled=session.pooled)
    return added


def import_responses(
    session: Session, bodies: list[Body], offers: Offers, results: list[FetchResult], patient: bool
) -> list[str]:
    """Stores responses from an archive, and returns what became of each: see amp_import_responses."""
    given = {"bodies": bodies, "sites": offers.sites(), "offers": offers.offers, "results": results}
    return list(session.call("import_responses", patient=patient, **given).json())
