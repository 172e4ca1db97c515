"""The product `terms`: what BM25 needs of each page. SQL makes it, since SQL must cut a question in the same way."""

from ampelopsis.config.settings import Settings
from ampelopsis.db import search
from ampelopsis.db.indexing import IndexPage
from ampelopsis.workers.index.product import Product


class TermsProduct(Product[None, None]):
    def load(self, pages: list[IndexPage]) -> dict[int, None]:
        return dict.fromkeys(page.url_id for page in pages)

    def make(self, given: None, settings: Settings) -> None:
        return None

    def store(self, results: list[tuple[IndexPage, None]]) -> None:
        search.store_terms(self.session, [page for page, _ in results])
