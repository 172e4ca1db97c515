"""Markdown files. They are rendered and written anew, so that their links are absolute and their style is a page's."""

import re
from collections.abc import Mapping

from markdown_it import MarkdownIt

from ampelopsis.readers.document import Content, ContentOptions, Document
from ampelopsis.readers.documents.conversion import Conversion, reading, version
from ampelopsis.readers.documents.plain_text import decode

VERSION = version("markdown 1", "markdown-it-py")
MAX_LINES = 200_000
_RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w-]+:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# Only a value that is written on its name's line.
_FIELD = re.compile(r"""^(title|author|description):[ \t]+(?![|>\[{])(["']?)(.+)\2$""", re.MULTILINE)


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    return _convert(headers, body).document(url, headers, max_links)


def content(url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    return _convert(headers, body).content(url, headers)


@reading("Markdown file")
def _convert(headers: Mapping[str, str], body: bytes) -> Conversion:
    text, fields = decode(headers, body, MAX_LINES), {}
    if front := _FRONT_MATTER.match(text):
        text, fields = text[front.end() :], {name: value for name, _, value in _FIELD.findall(front[1])}
    conversion = Conversion(fields.get("title"), fields.get("author"), fields.get("description"))
    conversion.add(_RENDERER.render(text))
    return conversion
