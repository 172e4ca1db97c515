"""Plain text: blank lines part its paragraphs, and the web addresses in it are its links."""

import re
from collections.abc import Mapping
from html import escape
from textwrap import dedent

from w3lib.encoding import html_to_unicode

from ampelopsis.readers.document import Content, ContentOptions, Document
from ampelopsis.readers.documents.conversion import Conversion, UnreadableError, check_size, link, reading, version

VERSION = version("text 2")
MAX_LINES = 500_000
_GAP = re.compile(r"\S(?:\t| {3})\s*+\S")
# It may hold pairs of brackets, and does not end in a sentence's punctuation.
_ADDRESS = re.compile(r"""(https?://(?:[^\s<>"`()\[\]\u3000-\u303f\uff00-\uff65]|\([^\s<>"()]*+\))+(?<![.,;:!?'*]))""")


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    return _convert(headers, body).document(url, headers, max_links)


def content(url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    return _convert(headers, body).content(url, headers)


def decode(headers: Mapping[str, str], body: bytes, max_lines: int) -> str:
    """A text file's characters, with every kind of line end made a newline."""
    text = html_to_unicode(headers.get("content-type"), body)[1].replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text[:1000]:
        raise UnreadableError("holds binary data")
    if text.count("\n") > max_lines:
        raise UnreadableError(f"is too large: it has over {max_lines:,} lines")
    check_size(len(text))
    return text


@reading("text file")
def _convert(headers: Mapping[str, str], body: bytes) -> Conversion:
    paragraphs = filter(str.strip, re.split(r"\n\s*\n", decode(headers, body, MAX_LINES)))
    conversion = Conversion()
    conversion.add("".join(map(_block, paragraphs)))
    return conversion


def _block(paragraph: str) -> str:
    """Lines that are indented unequally or stand in columns, as code and tables do, keep their spaces."""
    lines = dedent(paragraph).strip("\n").rstrip().split("\n")
    in_columns = sum(1 for line in lines if _GAP.search(line)) > 1
    if in_columns or any(line[:1].isspace() for line in lines[1:]):
        return "<pre>{}</pre>".format(_linked("\n".join(lines)))
    return f"<p>{_linked(paragraph.strip())}</p>"


def _linked(paragraph: str) -> str:
    pieces = enumerate(_ADDRESS.split(paragraph))
    return "".join(link(piece, piece) if n % 2 else escape(piece, quote=False) for n, piece in pieces).replace(
        "\n", "<br>"
    )
