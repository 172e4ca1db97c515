"""Word files (.docx)."""

import re
from collections.abc import Mapping

import mammoth

from ampelopsis.readers.document import Content, ContentOptions, Document
from ampelopsis.readers.documents import office
from ampelopsis.readers.documents.conversion import Conversion, reading, version
from ampelopsis.readers.documents.isolation import isolated

VERSION = version("word 1", "mammoth")
MAX_TAGS = 1_000_000
_STYLES = "p[style-name='Title'] => h1:fresh"
# Few authors mark a table's first row as its head, and Markdown's tables must have one.
_FIRST_ROW = re.compile(r"<table><tr>(?:(?!<table>).)*?</tr>")


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    return _convert(body).document(url, headers, max_links)


def content(url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    return _convert(body).content(url, headers)


@reading("Word file")
@isolated
def _convert(body: bytes) -> Conversion:
    members = office.unpack(body, MAX_TAGS)
    conversion = office.described(members)
    result = mammoth.convert_to_html(
        office.repack(members), style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda image: []
    )
    conversion.add(_FIRST_ROW.sub(lambda row: re.sub(r"(</?)td\b", r"\1th", row[0]), result.value))
    return conversion
