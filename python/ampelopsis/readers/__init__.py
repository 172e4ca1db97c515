"""What a stored body says, as pure functions.

A *reader* turns a body of some media type into a Document. To add one, write a module that is a Reader and
name it in READERS: the crawl then stores that type, follows its links and searches its text. The types
in DOCUMENT_READERS are stored and read only under the setting `documents`.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from ampelopsis.model import MAX_LINKS
from ampelopsis.readers.document import Content, ContentOptions, Document, ParsedHtml
from ampelopsis.readers.documents.media_types import BY_EXTENSION
from ampelopsis.web.robots import header_directives
from ampelopsis.web.urls import without_post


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
DOCUMENT_READERS = {
    BY_EXTENSION["pdf"]: "documents.pdf",
    "application/x-pdf": "documents.pdf",
    BY_EXTENSION["docx"]: "documents.word",
    BY_EXTENSION["xlsx"]: "documents.excel",
    BY_EXTENSION["xls"]: "documents.excel",
    BY_EXTENSION["pptx"]: "documents.powerpoint",
    BY_EXTENSION["txt"]: "documents.plain_text",
    BY_EXTENSION["md"]: "documents.markdown",
    "text/x-markdown": "documents.markdown",
}


def has_reader(media_type: str, documents: bool) -> bool:
    """Whether a type is read, with or without the setting `documents`."""
    return media_type in READERS or (documents and media_type in DOCUMENT_READERS)


@cache
def _reader(media_type: str) -> Reader:
    return cast(Reader, import_module(f"{__name__}.{(READERS | DOCUMENT_READERS)[media_type]}"))


def version(media_type: str, documents: bool = False) -> str | None:
    """The VERSION of the reader for a type, if there is one."""
    return _reader(media_type).VERSION if has_reader(media_type, documents) else None


def read(
    media_type: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes,
    max_links: int = MAX_LINKS,
    documents: bool = False,
    tree: ParsedHtml | None = None,
) -> Document:
    """Reads a body with the reader for its type, if there is one, and applies its X-Robots-Tag header.

    It uses up `tree`, if given the body's. Raises ValueError, with the reason, for a document that cannot be read.
    """
    url, is_read = without_post(url), has_reader(media_type, documents)
    if tree:
        from ampelopsis.readers.html.reader import read_tree

        document = read_tree(url, headers, tree, max_links)
    else:
        document = _reader(media_type).read(url, headers, body, max_links) if is_read else Document()
    document.base, document.reader = document.base or url, version(media_type, documents)
    if "x-robots-tag" in headers:
        document.obey(header_directives(headers))
    return document


def declared(url: str, headers: Mapping[str, str], tree: ParsedHtml) -> Document:
    """The language, base and encoding that `read` will give an HTML page. It leaves the tree whole."""
    from ampelopsis.readers.html.reader import read_declarations

    return read_declarations(without_post(url), headers, tree)


def content(media_type: str, url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    """A body's main content as Markdown. Raises ValueError, with the reason, if it cannot be read."""
    if not has_reader(media_type, documents=True):
        raise ValueError(f"no reader knows {media_type}")
    found = _reader(media_type).content(without_post(url), headers, body, options)
    found.noindex |= not {"noindex", "none"}.isdisjoint(header_directives(headers))
    return Content(title=found.title, noindex=True) if found.noindex and options.obeys_noindex else found
