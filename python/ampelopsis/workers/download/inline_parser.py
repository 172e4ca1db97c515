"""Parsing in the downloader, so that a page and its links are stored, and the next URL claimed, in one exchange.

It does that with every page of a fetcher that brings links. Within `crawl` it also does when the downloader has
nothing else to do, as on a chain of pages, where going through a parser would cost three more calls a page.
"""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.frontier import Registration
from ampelopsis.db.records.fetching import FetchBatch, FetchResult
from ampelopsis.db.records.parsing import ParseBatch, ParseReceipt, StoredFetch
from ampelopsis.model import Claim, Link, Verdict
from ampelopsis.store.bodies import Unpacker
from ampelopsis.web.http import HTML
from ampelopsis.workers.parse.batch_builder import BatchBuilder, EarlierVersion, as_earlier
from ampelopsis.workers.parse.page_parser import ParsedPage
from ampelopsis.workers.parse.watchdog import Overdue, Watchdog

# An idle downloader parses this many pages at most, of this size, for this long. Others are left to the parsers.
IDLE_PAGES = 2
IDLE_BYTES = 500_000
IDLE_SECONDS = 0.25


class _Fetched(NamedTuple):
    claim: Claim
    body: bytes
    links: list[Link] | None


def _as_stored(fetched: _Fetched, result: FetchResult) -> StoredFetch:
    claim = fetched.claim
    return StoredFetch(
        url=claim.url,
        depth=claim.depth,
        role=result.role or "page",
        status=result.status or 200,
        content_type=result.content_type or "",
        head=result.head or "",
        fetched_at=datetime.now(UTC),
        parser=claim.parser,
        meta=claim.meta,
        host_id=result.host_id,
        url_id=claim.id,
        attempt=claim.attempts + 1,
        hops=claim.hops,
        streak=claim.streak,
        mark=claim.mark,
        # Pages with no body must not look like copies of each other.
        content_hash=(fetched.body and result.content_hash) or sha256(claim.url.encode()).digest(),
    )


class InlineParser:
    """Parses every new body."""

    def __init__(self, rules: Rulebook, config: Config, registration: Registration, unpacker: Unpacker) -> None:
        """Raises UsageError if the crawl has a parser that this machine lacks."""
        self._config, self._registration, self._unpacker = config, registration, unpacker
        # By URL id.
        self._fetched: dict[int, _Fetched] = {}
        self.rules_changed(rules)

    def rules_changed(self, rules: Rulebook) -> None:
        self._rules, self._builder = rules, BatchBuilder(rules, self._config)

    def add(self, claim: Claim, body: bytes, links: list[Link] | None) -> None:
        """Is told of a new body. `links` stand in for those on the page."""
        self._fetched[claim.id] = _Fetched(claim, body, links)

    def take(self, batch: FetchBatch, is_idle: bool) -> ParseBatch:
        """Parses bodies of the batch, and takes them out of its parse jobs. Call `stored` before the next `take`."""
        fetched, self._fetched = self._fetched, {}
        pages = {
            place: _as_stored(fetched[result.url_id], result)
            for place, result in enumerate(batch.results if fetched else ())
            if result.job is not None and result.url_id in fetched
        }
        outdated = (
            self._registration.outdated_versions(pages.values(), self._rules, self._builder.recipe) if pages else {}
        )
        for place, page in pages.items():
            with suppress(Overdue):
                parsed = self._parse(page, *fetched[page.url_id][1:])
                self._builder.add(page, parsed, self._earlier(outdated.get((page.url_id, page.attempt))))
                batch.results[place] = batch.results[place]._replace(job=None)
        return self._builder.batch if pages else ParseBatch()

    def _parse(self, page: StoredFetch, body: bytes, links: list[Link] | None) -> ParsedPage | Verdict | None:
        try:
            return self._builder.parse(page, body, links)
        except ValueError as error:
            return Verdict("parse_error", str(error))

    def _earlier(self, page: StoredFetch | None) -> EarlierVersion | None:
        with suppress(ValueError):  # Its body is damaged.
            return page and as_earlier(
                page, self._parse(page, self._unpacker.unpack(page.dictionary_id, page.frame), None)
            )
        return None

    def stored(self, receipt: ParseReceipt) -> None:
        self._builder.stored(receipt)


class IdleParser(InlineParser):
    """Parses a small page that is fetched for the first time, if there is nothing else to do."""

    def __init__(
        self, rules: Rulebook, config: Config, registration: Registration, unpacker: Unpacker, watchdog: Watchdog
    ) -> None:
        self._watchdog = watchdog
        self._bodies = 0
        super().__init__(rules, config, registration, unpacker)

    def rules_changed(self, rules: Rulebook) -> None:
        # The user's own code runs only in parsers, and only their machines need the extra for documents.
        self._is_on = not any(named.get("parser") or named.get("documents") for named in rules.sections.values())
        self._fetched.clear()
        if self._is_on:
            super().rules_changed(rules)

    def add(self, claim: Claim, body: bytes, links: list[Link] | None) -> None:
        self._bodies += 1
        if (
            self._bodies <= IDLE_PAGES
            and self._is_on
            and len(body) <= IDLE_BYTES
            and not claim.attempts + claim.strikes
        ):
            super().add(claim, body, links)

    def take(self, batch: FetchBatch, is_idle: bool) -> ParseBatch:
        bodies, self._bodies = self._bodies, 0
        if not (self._fetched and is_idle and bodies <= IDLE_PAGES):
            self._fetched.clear()
            return ParseBatch()
        with self._watchdog.armed(IDLE_SECONDS):
            return super().take(batch, is_idle)

    def _parse(self, page: StoredFetch, body: bytes, links: list[Link] | None) -> ParsedPage | Verdict | None:
        """Whatever is not plain sailing raises Overdue, and so is left to a parser."""
        if page.role == "page" and page.content_type in HTML:
            with suppress(Exception):
                return self._watchdog.watch(partial(self._builder.parse, page, body))
        raise Overdue
