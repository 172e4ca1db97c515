"""Parsing in the downloader, so that a page and its links are stored in one exchange."""

from datetime import UTC, datetime
from hashlib import sha256

from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.records import FetchResult, ParseBatch, ParseReceipt, StoredFetch
from ampelopsis.model import Claim, Link, Verdict
from ampelopsis.workers.parse.batch_builder import BatchBuilder


class InlineParser:
    def __init__(self, rules: Rulebook, config: Config) -> None:
        """Raises UsageError if the crawl has a parser that this machine lacks."""
        self._config = config
        self._builder = BatchBuilder(rules, config)
        self._unparsed: list[tuple[StoredFetch, bytes, list[Link] | None]] = []

    def rules_changed(self, rules: Rulebook) -> None:
        self._builder = BatchBuilder(rules, self._config)

    def add(self, claim: Claim, result: FetchResult, body: bytes, links: list[Link] | None) -> None:
        """Keeps a new body for the next `take`. `links` stand in for those on the page."""
        page = StoredFetch(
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
            content_hash=result.content_hash if body and result.content_hash else sha256(claim.url.encode()).digest(),
        )
        self._unparsed.append((page, body, links))

    def take(self) -> ParseBatch:
        """Parses what it has kept. Call `stored` before the next `take`."""
        for page, body, links in self._unparsed:
            try:
                parsed = self._builder.parse(page, body, links)
            except ValueError as error:
                parsed = Verdict("parse_error", str(error))
            self._builder.add(page, parsed)
        self._unparsed.clear()
        return self._builder.batch

    def stored(self, receipt: ParseReceipt) -> None:
        self._builder.stored(receipt)
