"""From stored bodies to the one batch that stores what they say."""

import json
from collections import Counter
from itertools import chain
from types import SimpleNamespace
from typing import NamedTuple

from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.records.parsing import NewItem, NewListing, NewVariant, Parse, ParseBatch, ParseReceipt, StoredFetch
from ampelopsis.model import Link, Verdict
from ampelopsis.policy import facets, parameters
from ampelopsis.readers import sitemaps
from ampelopsis.readers.document import Document
from ampelopsis.web.urls import post_fragment
from ampelopsis.workers.parse.link_offers import LinkOfferer
from ampelopsis.workers.parse.page_parser import PageParser, ParsedPage


class EarlierVersion(NamedTuple):
    """The version before a page, as today's code reads it."""

    digest: int
    # Its records as JSON, unless an error cut them short.
    items: str | None


def as_earlier(page: StoredFetch, parsed: ParsedPage | Verdict | None) -> EarlierVersion | None:
    """What a later version is compared with, if this one could be read."""
    if not isinstance(parsed, ParsedPage):
        return None
    items = ",".join(f"[{json.dumps(extractor)},{data}]" for extractor, data in parsed.items)
    return EarlierVersion(_watched_digest(parsed) or _digest(page, parsed), None if parsed.is_cut else f"[{items}]")


def _watched_digest(parsed: ParsedPage) -> int | None:
    if (watched := parsed.watched) is None:
        return None
    return parameters.digest(watched.title or "", watched.text or "", *chain(*parsed.items))


def _digest(page: StoredFetch, parsed: ParsedPage) -> int:
    """What must differ between two versions for the page to have changed: its title, its text or its records."""
    document = parsed.document
    # A body of which nothing can be read has changed whenever its bytes have.
    content = document.text or "" if document.text or document.title or parsed.items else page.content_hash.hex()
    return parameters.digest(document.title or "", content, *chain(*parsed.items))


class BatchBuilder:
    """Parses bodies and gathers the results. It remembers what the database has, so it lasts one epoch."""

    def __init__(self, rules: Rulebook, config: Config) -> None:
        self._parser = PageParser(rules, config)
        self.recipe = self._parser.recipe
        self._links = LinkOfferer(rules)
        # For each host, the query parameters that are known to tell pages apart.
        self._telling: dict[int, set[str]] = {}

    @property
    def batch(self) -> ParseBatch:
        return self._links.batch

    def stored(self, receipt: ParseReceipt) -> None:
        """Starts a new batch, once the database has taken the last."""
        self._links.stored(receipt.host_ids, receipt.url_ids)
        if len(self._telling) > 100_000:
            self._telling = {}
        for host_id, name in receipt.telling or ():
            self._telling.setdefault(host_id, set()).add(name)

    def parse(self, page: StoredFetch, body: bytes, links: list[Link] | None = None) -> ParsedPage | Verdict | None:
        """Returns what a page says, or a sitemap's flaw. Give that to `add`."""
        if page.role != "sitemap":
            return self._parser.parse(page, body, links)
        sitemap = sitemaps.read(body, page.url)
        self._links.add_sitemap(page, sitemap)
        if sitemap.too_many:
            return Verdict("too_many_links", f"only its first {sitemaps.MAX_URLS:,} URLs are kept")
        if sitemap.cut:
            return Verdict("parse_error", "its gzip stream is cut or damaged, and was read as far as it goes")
        return None

    def add(self, page: StoredFetch, parsed: ParsedPage | Verdict | None, before: EarlierVersion | None = None) -> None:
        """Adds a parsed page to the batch, or the reason why a body could not be parsed.

        `before` is the version before, if it was read again because other code than today's had read it.
        """
        flaw = parsed.flaw if isinstance(parsed, ParsedPage) else parsed
        reason, detail = flaw or (None, None)
        earlier_items = before.items if before else None
        self.batch.parses.append(
            Parse(page.host_id, page.url_id, page.attempt, page.depth, reason, detail, earlier_items)
        )
        if isinstance(parsed, ParsedPage):
            self._add_page(page, parsed, before)
        elif page.role != "sitemap":
            self._add_document(page, Document())

    def _add_page(self, page: StoredFetch, parsed: ParsedPage, before: EarlierVersion | None) -> None:
        settings, document = parsed.settings, parsed.document
        positions: Counter[str] = Counter()
        for n, (extractor, data) in enumerate(parsed.items):
            positions[extractor] += 1
            version = page.host_id, page.url_id, page.attempt
            self.batch.items.append(NewItem(*version, positions[extractor], extractor, data, parsed.unread.get(n)))
        digest = _digest(page, parsed)
        if page.is_current:
            self._links.add_page(page, parsed)
            # What a POST gives is no evidence on its query, since its body counts too.
            if "?" in page.url and page.role == "page" and not post_fragment(page.url):
                if settings.learn_params and document.text and not parsed.flaw:
                    self._add_variants(page, parsed, digest)
                if settings.cut_traps:
                    self._add_listing(page, parsed, digest)
        if not settings.store_text or (document.noindex and settings.obey_nofollow):
            document.text = None
        row = self._add_document(page, document)
        row.digest, row.watched_digest, row.recipe = digest, _watched_digest(parsed), self.recipe(settings)
        row.stale, row.is_cut, row.is_partly_read = parsed.flaw is not None, parsed.is_cut, parsed.is_partly_read
        if before:
            row.change = "same" if (row.watched_digest or digest) == before.digest else "changed"

    def _add_variants(self, page: StoredFetch, parsed: ParsedPage, digest: int) -> None:
        telling = self._telling.get(page.host_id, ())
        for each in parameters.variants(page.url, digest, parsed.body, parsed.document.links, telling):
            self.batch.variants.append(NewVariant(page.host_id, page.url_id, page.url, digest=digest, **each._asdict()))

    def _add_listing(self, page: StoredFetch, parsed: ParsedPage, digest: int) -> None:
        document = parsed.document
        links = [link for link in document.links if not post_fragment(link.url)] if parsed.options else document.links
        if listing := facets.listing(page.url, digest, document.text or "", links, parsed.settings.keep_params):
            self.batch.listings.append(NewListing(page.host_id, page.url_id, listing.evidence))
            self._links.forget(listing.combinations)

    def _add_document(self, page: StoredFetch, document: Document) -> SimpleNamespace:
        """Adds and returns a row for amp_document, as for a page that could not be read."""
        # Whether a later attempt is a change is for the database to say.
        row = SimpleNamespace(**vars(document), host_id=page.host_id, url_id=page.url_id, attempt=page.attempt)
        row.change = "new" if page.attempt == 1 else None
        row.digest = row.watched_digest = row.recipe = row.links = None
        row.stale, row.is_cut, row.is_partly_read = True, True, False
        self.batch.documents.append(row)
        return row
