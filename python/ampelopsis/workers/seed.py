"""The seed stage: it offers the user's own URLs to the crawl."""

import json
from collections.abc import Iterable, Iterator

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import frontier, tasks
from ampelopsis.db.frontier import Registration
from ampelopsis.db.records.offers import InboxReceipt, Offer, Offers
from ampelopsis.db.session import Session
from ampelopsis.policy import scope
from ampelopsis.web import seeds
from ampelopsis.web.seeds import BadSeed, Seed
from ampelopsis.web.urls import host_of, normalize

# Their hosts are locked while a batch is admitted.
BATCH = 5_000


def run(session: Session, rules: Rulebook, given: Iterable[Seed]) -> int:
    """Returns how many URLs are new to the crawl, or were queued again by their options."""
    tasks.finish_open(session, "purge")
    added = frontier.add_seeds(session, _batches(rules, given), rules.root.instance)
    tasks.finish_open(session, "scope", "depth")
    return added


def admit_inbox(registration: Registration, rules: Rulebook) -> None:
    """Seeds some of what enqueue() was given. A URL given twice waits its turn, since its options may differ."""
    batch, receipts, taken = Offers(), [], set()
    for row_id, text, options in registration.inbox():
        found = seeds.seed(text)
        if isinstance(found, BadSeed):
            receipts.append(InboxReceipt(row_id, found.problem))
        elif found.url not in taken or not options:
            taken.add(found.url)
            receipts.append(InboxReceipt(row_id, None))
            _offer(batch, rules, found._replace(options=json.dumps(options) if options else None))
    registration.admit_inbox(receipts, batch)


def _batches(rules: Rulebook, given: Iterable[Seed]) -> Iterator[Offers]:
    batch = Offers()
    for seed in given:
        _offer(batch, rules, seed)
        if len(batch.offers) >= BATCH:
            yield batch
            batch = Offers()
    if batch.offers:
        yield batch


def _offer(batch: Offers, rules: Rulebook, seed: Seed) -> None:
    url, guessed, options, route = seed
    if guessed and rules.root.top_protocols:
        for protocol in rules.root.top_protocols:
            _offer(batch, rules, Seed(normalize(protocol + url.removeprefix("https")) or url, False, options, route))
        return
    host = host_of(url)
    if route and rules.renders(host):
        url += route
    refusal = scope.refusal(rules.for_host(host), url, 0, "page", True)
    reason = refusal.reason if refusal else None
    batch.add(Offer(url, batch.site(host), 0, reason, seed=True, guessed=guessed, options=options))
