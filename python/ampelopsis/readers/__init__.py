"""What a stored body says, as pure functions.

A *reader* turns a body of some media type into a Document. To add one, write a module that is a Reader and
name it in READERS: the crawl then stores that type, follows its links and searches its text.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from ampelopsis.model import MAX_LINKS
from ampelopsis.readers.document import Content, ContentOptions, Document
from ampelopsis.web.robots import header_directives


class Reader(Protocol):
    """What a reader's module has."""

    # It changes whenever the same body may give another title or text, so that this is not taken for a change.
    VERSION: str

    def read(self, url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
        """What the crawl needs at once. `headers` are by lower-case name."""

    def content(self, url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
        """What the index stage works out later."""


# The module for each media type. Each is imported on use.
READERS = {
    "text/html": "html.reader",
    "application/xhtml+xml": "html.reader",
}


@cache
def _reader(media_type: str) -> Reader:
    return cast(Reader, import_module(f"{__name__}.{READERS[media_type]}"))


def version(media_type: str) -> str | None:
    """The VERSION of the reader for a type, if there is one."""
    return _reader(media_type).VERSION if media_type in READERS else None


def read(media_type: str, url: str, headers: Mapping[str, str], body: bytes, max_links: int = MAX_LINKS) -> Document:
    """Reads a body with the reader for its type, if there is one, and applies its X-Robots-Tag header."""
    document = _reader(media_type).read(url, headers, body, max_links) if media_type in READERS else Document()
    document.base, document.reader = document.base or url, version(media_type)
    if "x-robots-tag" in headers:
        document.obey(header_directives(headers))
    return document


def content(media_type: str, url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    """A body's main content as Markdown. Raises ValueError, with the reason, if it cannot be read."""
    if media_type not in READERS:
        raise ValueError(f"no reader knows {media_type}")
    found = _reader(media_type).content(url, headers, body, options)
    found.noindex |= not {"noindex", "none"}.isdisjoint(header_directives(headers))
    return found
