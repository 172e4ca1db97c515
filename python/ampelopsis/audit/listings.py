"""What sitemaps and stylesheets point at. They are few, so each audit reads them afresh."""

from contextlib import suppress

from w3lib.encoding import html_to_unicode

from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import audit
from ampelopsis.db.audit import ListedUrl, ListingFile
from ampelopsis.db.session import Session
from ampelopsis.policy.traps import without_noise
from ampelopsis.readers import sitemaps
from ampelopsis.store.bodies import Unpacker
from ampelopsis.web import http
from ampelopsis.web.urls import host_of, normalize


class ListingReader:
    """It reads each body once, however many rounds an audit takes."""

    def __init__(self, unpacker: Unpacker, rules: Rulebook) -> None:
        self._unpacker, self._rules = unpacker, rules
        self._known: dict[tuple[str, bytes], list[ListedUrl]] = {}

    def read(self, session: Session) -> list[ListedUrl]:
        found = []
        for file in audit.listing_files(session):
            if (key := (file.url, file.content_hash)) not in self._known:
                body = self._unpacker.body_of(file.url, *audit.frame_of(session, file))
                targets = self._in_sitemap(file, body) if file.is_sitemap else _in_stylesheet(file, body)
                self._known[key] = [ListedUrl(file.host_id, file.url_id, kind, url) for url, kind in targets.items()]
            found += self._known[key]
        return found

    def _in_sitemap(self, file: ListingFile, body: bytes) -> dict[str, str]:
        # The crawl has recorded why one cannot be read. A feed promises nothing of its entries.
        with suppress(ValueError):
            read = sitemaps.Sitemap() if sitemaps.is_feed(body) else sitemaps.read(body, file.url)
            clean = (without_noise(url) if self._rules.for_host(host_of(url)).cut_traps else url for url in read.pages)
            return dict.fromkeys(clean, "sitemap") | dict.fromkeys(read.sitemaps, "part")
        return {}


def _in_stylesheet(file: ListingFile, body: bytes) -> dict[str, str]:
    from ampelopsis.readers import assets  # It brings the HTML parser, which most commands do not need.

    text = html_to_unicode(http.fields(file.head).get("content-type"), body)[1]
    urls = (normalize(href, file.url) for href in assets.in_css(text) if href.strip()[:1] not in ("", "#"))
    return {url: "stylesheet" if url.partition("?")[0].endswith(".css") else "asset" for url in urls if url}
