"""The product `content`: a page's main content as Markdown, and its passages."""

from collections.abc import Mapping
from typing import NamedTuple

from ampelopsis import readers
from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db import contents, indexing
from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.records import NewContent, NewPassage, StoredFetch
from ampelopsis.db.session import Session
from ampelopsis.readers import passages
from ampelopsis.readers.document import Content, ContentOptions
from ampelopsis.store.bodies import unpacker_for
from ampelopsis.web import http
from ampelopsis.workers.index.product import Product


class CutContent(NamedTuple):
    content: Content
    passages: list[passages.Passage]


def content_of(media_type: str, url: str, headers: Mapping[str, str], body: bytes, settings: Settings) -> Content:
    """A body's main content under a host's settings."""
    options = ContentOptions(settings.content == "all", settings.content_selector, settings.content_exclude)
    found = readers.content(media_type, url, headers, body, options)
    return Content(title=found.title, noindex=True) if found.noindex and settings.obey_nofollow else found


class ContentProduct(Product[tuple[StoredFetch, bytes | ValueError], CutContent]):
    def __init__(self, session: Session, rules: Rulebook, config: Config) -> None:
        super().__init__(session, rules, config)
        self._unpacker = unpacker_for(lambda: session)

    def load(self, pages: list[IndexPage]) -> dict[int, tuple[StoredFetch, bytes | ValueError]]:
        fetches = indexing.current_fetches(self.session, pages)
        self._unpacker.packs.read_ahead(each.frame for each in fetches.values())
        return {url_id: (fetch, self._body(fetch)) for url_id, fetch in fetches.items()}

    def _body(self, fetch: StoredFetch) -> bytes | ValueError:
        try:
            return self._unpacker.unpack(fetch.dictionary_id, fetch.frame)
        except ValueError as error:
            return error

    def make(self, given: tuple[StoredFetch, bytes | ValueError], settings: Settings) -> CutContent:
        fetch, body = given
        if isinstance(body, ValueError):
            raise body
        content = content_of(fetch.content_type, fetch.url, http.fields(fetch.head), body, settings)
        return CutContent(content, passages.cut(content.markdown, content.places, settings.passage_size))

    def store(self, results: list[tuple[IndexPage, CutContent]]) -> None:
        rows, pieces = [], []
        for page, (content, cut) in results:
            key = page.host_id, page.url_id
            published = content.published_at.timestamp() if content.published_at else None
            words = passages.count_words(content.markdown)
            rows.append(NewContent(*key, content.title, content.markdown, words, content.author, published))
            for position, each in enumerate(cut, 1):
                pieces.append(NewPassage(*key, position, each.fragment, "\n".join(each.headings), each.text))
        contents.store(self.session, rows, pieces)
