"""Products that are made from a page's stored body."""

from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db import indexing
from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.db.session import Session
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.workers.index.product import Product, Result

Loaded = tuple[StoredFetch, bytes | ValueError]


class BodyProduct(Product[Loaded, Result]):
    def __init__(self, session: Session, rules: Rulebook, config: Config) -> None:
        super().__init__(session, rules, config)
        self._unpacker = unpacker_for(lambda: session)

    def load(self, pages: list[IndexPage]) -> dict[int, Loaded]:
        fetches = indexing.current_fetches(self.session, pages)
        self._unpacker.packs.read_ahead(each.frame for each in fetches.values())
        return {url_id: (fetch, self._body(fetch)) for url_id, fetch in fetches.items()}

    def _body(self, fetch: StoredFetch) -> bytes | ValueError:
        try:
            return self._unpacker.unpack(fetch.dictionary_id, fetch.frame)
        except ValueError as error:
            return error

    def make(self, given: Loaded, settings: Settings) -> Result:
        fetch, body = given
        if isinstance(body, ValueError):
            raise body
        return self.read(fetch, body, settings)

    def read(self, fetch: StoredFetch, body: bytes, settings: Settings) -> Result:
        """As `make`, from the decoded body."""
        raise NotImplementedError
