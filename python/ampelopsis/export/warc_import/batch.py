"""Stores imported responses, many to a transaction."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ampelopsis.db import export, frontier
from ampelopsis.db.records.fetching import Body, FetchResult
from ampelopsis.db.records.offers import Offer, Offers
from ampelopsis.db.session import Session
from ampelopsis.store.uploads import Offload
from ampelopsis.web.urls import host_of
from ampelopsis.workers.download.result_batch import JobGrouper

BATCH_RESPONSES = 1000
BATCH_BYTES = 8_000_000


class Entry(NamedTuple):
    """One imported response: its URL, its result, its body and the URL that it redirects to."""

    offer: Offer
    result: FetchResult
    body: Body | None
    redirect: Offer | None
    # By which a revisit may name its body.
    digest: str | None


class Batch:
    """Collects imported responses, stores them when there are enough, and counts what became of them."""

    def __init__(self, session: Session, stash: Offload, parse: Callable[[], object]) -> None:
        self._session, self._stash, self._parse = session, stash, parse
        self.urls: defaultdict[str, list[Entry]] = defaultdict(list)
        self.fates: Counter[str] = Counter()
        self._count = self._bytes = 0

    def add(self, entry: Entry) -> None:
        """Adds a response, and stores the batch if it is now full."""
        self.urls[entry.offer.url].append(entry)
        self._count += 1
        self._bytes += len(entry.result.head or "") + (len(entry.body.frame) if entry.body else 0)
        if self._count >= BATCH_RESPONSES or self._bytes >= BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Stores the batch.

        A transaction takes one response per URL, so a URL's responses go in turns, the oldest first.
        """
        turns: defaultdict[int, list[Entry]] = defaultdict(list)
        for entries in self.urls.values():
            for turn, entry in enumerate(sorted(entries, key=lambda entry: entry.result.age or 0)):
                turns[turn].append(entry)
        for entries in turns.values():
            if waiting := self._store(entries, patient=True):
                self._parse()
                self._store(waiting, patient=False)
        self.urls.clear()
        self._count = self._bytes = 0

    def _store(self, entries: list[Entry], patient: bool) -> list[Entry]:
        """Stores the entries, and returns those that must wait until their URL's earlier version is parsed."""
        offers, jobs = Offers(), JobGrouper()

        def place(offer: Offer) -> int:
            return offers.add(offer._replace(site=offers.site(host_of(offer.url))))

        results = [
            result._replace(
                url_id=place(offer),
                redirect=place(redirect) if redirect else None,
                job=jobs.job_for(body.size) if body else None,
            )
            for offer, result, body, redirect, _ in entries
        ]
        bodies = list({entry.body.hash: entry.body for entry in entries if entry.body}.values())
        fates = frontier.import_responses(self._session, self._stash(bodies), offers, results, patient)
        payloads = [export.Payload(e.digest, e.body.hash, e.offer.url) for e in entries if e.digest and e.body]
        export.add_payloads(self._session, payloads)
        waiting = []
        for entry, fate in zip(entries, fates, strict=True):
            if fate == "unparsed":
                waiting.append(entry)
            else:
                self.fates[fate] += 1
                self.fates["refused"] += fate == "stored" and entry.result.reason == "too_large"
        return waiting
