"""What a stored body says, as pure functions.

A *reader* turns a body of some media type into a Document. To add one, write a module with a function `read` and
name it in READERS: the crawl then stores that type, follows its links and searches its text.
"""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module

from ampelopsis.model import MAX_LINKS
from ampelopsis.readers.document import Document
from ampelopsis.web.robots import header_directives

# It takes the URL, the header fields by lower-case name, the body, and the most links to give.
Reader = Callable[[str, Mapping[str, str], bytes, int], Document]

# The module for each media type. Each is imported on use.
READERS = {
    "text/html": "html.reader",
    "application/xhtml+xml": "html.reader",
}


@cache
def _reader(media_type: str) -> Reader:
    reader: Reader = import_module(f"{__name__}.{READERS[media_type]}").read
    return reader


def read(media_type: str, url: str, headers: Mapping[str, str], body: bytes, max_links: int = MAX_LINKS) -> Document:
    """Reads a body with the reader for its type, if there is one, and applies its X-Robots-Tag header."""
    document = _reader(media_type)(url, headers, body, max_links) if media_type in READERS else Document()
    document.base = document.base or url
    if "x-robots-tag" in headers:
        document.obey(header_directives(headers))
    return document
