"""The product `content`: a page's main content as Markdown, and its passages."""

from collections.abc import Mapping
from typing import NamedTuple

from ampelopsis import readers
from ampelopsis.config.settings import Settings
from ampelopsis.db import contents
from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.records.indexing import NewContent, NewPassage
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.readers import passages
from ampelopsis.readers.document import Content
from ampelopsis.web import http
from ampelopsis.workers.index.stored_pages import BodyProduct


class CutContent(NamedTuple):
    content: Content
    passages: list[passages.Passage]


def content_of(media_type: str, url: str, headers: Mapping[str, str], body: bytes, settings: Settings) -> Content:
    """A body's main content under a host's settings."""
    return readers.content(media_type, url, headers, body, settings.content_options)


class ContentProduct(BodyProduct[CutContent]):
    def read(self, fetch: StoredFetch, body: bytes, settings: Settings) -> CutContent:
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
