"""The seed stage."""

from collections.abc import Iterable, Iterator

from ampelopsis.db import frontier
from ampelopsis.db.frontier import Offer, Offers
from ampelopsis.db.session import Session
from ampelopsis.policy import scope
from ampelopsis.settings import Rulebook
from ampelopsis.web.seeds import Seed
from ampelopsis.web.urls import host_of, normalize

BATCH = 25_000


def run(session: Session, rules: Rulebook, seeds: Iterable[Seed]) -> int:
    """Returns how many URLs are new to the crawl."""
    return frontier.seed(session, _batches(rules, seeds))


def _batches(rules: Rulebook, seeds: Iterable[Seed]) -> Iterator[Offers]:
    batch = Offers()
    for url, guessed in _with_protocols(rules, seeds) if rules.root.top_protocols else seeds:
        host = host_of(url)
        refusal = scope.refusal(rules.for_host(host), url, 0, "page", True)
        batch.add(
            Offer(url, batch.site(host), 0, refusal.reason if refusal else None, "page", None, None, True, guessed)
        )
        if len(batch.offers) >= BATCH:
            yield batch
            batch = Offers()
    if batch.offers:
        yield batch


def _with_protocols(rules: Rulebook, seeds: Iterable[Seed]) -> Iterator[Seed]:
    for seed in seeds:
        if seed.guessed:
            urls = (normalize(protocol + seed.url.removeprefix("https")) for protocol in rules.root.top_protocols)
            yield from (Seed(url) for url in urls if url)
        else:
            yield seed
