"""From stored bodies to one batch of findings."""

from collections import Counter
from itertools import chain
from typing import Any

from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db.frontier import Findings, Parsed, Stored
from ampelopsis.model import Link, Verdict
from ampelopsis.policy import parameters
from ampelopsis.readers import sitemaps
from ampelopsis.web import http
from ampelopsis.workers.parse.link_offers import Linker
from ampelopsis.workers.parse.page_parser import PageReader, Reading


class Keeper:
    """It lasts one epoch."""

    def __init__(self, rules: Rulebook, config: Config) -> None:
        self._reader = PageReader(rules, config)
        self._linker = Linker(rules)
        # For each host, the query parameters that are known to tell pages apart.
        self._telling: dict[int, set[str]] = {}

    @property
    def found(self) -> Findings:
        return self._linker.found

    def stored(self, reply: Any) -> None:
        """The database has taken the findings."""
        self._linker.stored(reply["host_ids"], reply["url_ids"])
        if len(self._telling) > 100_000:
            self._telling = {}
        for host_id, name in reply["telling"] or ():
            self._telling.setdefault(host_id, set()).add(name)

    def read(self, page: Stored, body: bytes, links: list[Link] | None = None) -> Reading | Verdict | None:
        """Returns a page's reading, or a sitemap's flaw."""
        if page.role != "sitemap":
            return self._reader.read(page, body, links)
        sitemap = sitemaps.read(body, page.url)
        self._linker.sitemap(page, sitemap)
        return (
            Verdict("too_many_links", f"only its first {sitemaps.MAX_URLS:,} URLs are kept")
            if sitemap.too_many
            else None
        )

    def keep(self, page: Stored, reading: Reading | Verdict | None) -> None:
        found, key = self._linker.found, (page.host_id, page.url_id, page.attempt)
        if not isinstance(reading, Reading):
            found.documents.append(Parsed(*key, page.depth, page.role != "sitemap", *(reading or (None, None))))
            return
        settings, doc = reading.settings, reading.document
        positions: Counter[str] = Counter()
        for extractor, data in reading.items:
            positions[extractor] += 1
            found.items.append((*key, positions[extractor], extractor, data))
        is_html = page.content_type in http.HTML
        content = doc.text if (is_html and (doc.text or doc.title)) or reading.items else page.content_hash.hex()
        digest = parameters.digest(doc.title or "", content, *chain(*reading.items))
        if page.is_current:
            self._linker.page(page, reading)
            if "?" in page.url and settings.learn_params and page.role == "page" and doc.text and not reading.flaw:
                telling = self._telling.get(page.host_id, ())
                for each in parameters.variants(page.url, digest, reading.body, doc.links, telling):
                    found.variants.append((*key[:2], page.url, *each[:3], digest, each.linked_digest))
        reason, detail = reading.flaw or (None, None)
        keep_text = is_html and settings.store_text and not (doc.noindex and settings.obey_nofollow)
        found.documents.append(
            Parsed(
                *(page.host_id, page.url_id, page.attempt, page.depth, True, reason, detail),
                *(doc.noindex, doc.title, doc.description),
                *(doc.lang, doc.canonical, doc.text if keep_text else None),
                digest=digest,
            )
        )
