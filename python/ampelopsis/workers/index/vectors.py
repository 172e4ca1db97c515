"""The product `vectors`: an embedding of each passage, for search by meaning."""

from ampelopsis.config import Config, products
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db import vectors
from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.session import Session
from ampelopsis.db.vectors import PassageVector
from ampelopsis.workers.index import embedding_model
from ampelopsis.workers.index.product import Product

# Of each page, so that the longest is done well within parse_timeout.
MAX_CHARACTERS = 150_000


class VectorsProduct(Product[list[PassageVector], list[PassageVector]]):
    @staticmethod
    def check(settings: Settings) -> None:
        embedding_model.load(settings.embedding_model)

    def __init__(self, session: Session, rules: Rulebook, config: Config) -> None:
        super().__init__(session, rules, config)
        self._model = embedding_model.load(rules.root.embedding_model)
        self._recipe = products.page_recipe("vectors", rules.root)

    def load(self, pages: list[IndexPage]) -> dict[int, list[PassageVector]]:
        vectors.build_index(self.session, self._recipe, self._model.dimensions)
        found: dict[int, list[PassageVector]] = {page.url_id: [] for page in pages}
        for passage in vectors.passages(self.session, pages, self._recipe, MAX_CHARACTERS):
            found[passage.url_id].append(passage)
        return found

    def make(self, given: list[PassageVector], settings: Settings) -> list[PassageVector]:
        return [each._replace(vector=each.vector or vectors.literal(self._model.passage(each.text))) for each in given]

    def store(self, results: list[tuple[IndexPage, list[PassageVector]]]) -> None:
        made = [each for _, passages in results for each in passages]
        vectors.store(self.session, [page for page, _ in results], self._recipe, made)
