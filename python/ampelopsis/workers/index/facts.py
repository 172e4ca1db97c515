"""The product `facts`: what an audit needs to know of an HTML page."""

from ampelopsis.config.settings import Settings
from ampelopsis.db import facts
from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.policy.traps import without_noise
from ampelopsis.readers.facts import Facts, page
from ampelopsis.web import http
from ampelopsis.workers.index.stored_pages import BodyProduct

# The crawl follows these without their session and tracking parameters.
_FOLLOWED = ("link", "frame", "canonical", "alternate")


class FactsProduct(BodyProduct[Facts | None]):
    def read(self, fetch: StoredFetch, body: bytes, settings: Settings) -> Facts | None:
        if fetch.content_type not in http.HTML:
            return None
        found = page.read(fetch.url, http.fields(fetch.head), body)
        for position, each in enumerate(found.references if settings.cut_traps else ()):
            if each.kind in _FOLLOWED and (clean := without_noise(each.target)) != each.target:
                found.references[position] = each._replace(target=clean)
        return found

    def store(self, results: list[tuple[IndexPage, Facts | None]]) -> None:
        facts.store(self.session, results)
