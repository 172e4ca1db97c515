"""PDF files: their lines of text and their links, from PDFium."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from ctypes import c_double, c_int, create_string_buffer
from itertools import groupby, pairwise
from math import hypot
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from ampelopsis.readers.document import Content, ContentOptions, Document
from ampelopsis.readers.documents.conversion import Conversion, UnreadableError, check_size, link, reading, version
from ampelopsis.readers.documents.isolation import isolated
from ampelopsis.readers.documents.pdf_layout import Layout, TextLine, by_column

VERSION = version("pdf 1", "pypdfium2")
MAX_PAGES = 2000
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
# PDFium puts \x02 in place of the hyphen and the line end within a divided word.
_UNSHOWN = re.compile(r"[\x00-\x08\x0e-\x1f\xad\ufffe\uffff]")
_SPACE = re.compile(r" +")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})


class _LinkArea(NamedTuple):
    target: str
    left: float
    right: float
    bottom: float
    top: float


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    return _convert(body).document(url, headers, max_links)


def content(url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    return _convert(body).content(url, headers)


@reading("PDF")
@isolated
def _convert(body: bytes) -> Conversion:
    with closing(_open(body)) as pdf:
        if len(pdf) > MAX_PAGES:
            raise UnreadableError(f"is too large: it has over {MAX_PAGES:,} pages")
        conversion = Conversion(_property(pdf, b"Title"), _property(pdf, b"Author"), _property(pdf, b"Subject"))
        pages, characters = [], 0
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                characters += text.count_chars()
                check_size(characters)
                areas = list(_link_areas(pdf, page))
                conversion.links += [area.target for area in areas]
                pages.append(by_column(_rows(text.raw, areas)))
    if not any(pages):
        raise UnreadableError("has no text: it is scanned or blank")
    layout = Layout(pages)
    for number, lines in enumerate(pages, 1):
        conversion.add(layout.html(lines), f"page={number}")
    return conversion


def _open(body: bytes) -> Any:
    try:
        return pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("is encrypted") from None
        raise


def _property(pdf: Any, name: bytes) -> str:
    """The library's own method fails on a value that is not valid UTF-16."""
    buffer = create_string_buffer(raw.FPDF_GetMetaText(pdf, name, None, 0))
    raw.FPDF_GetMetaText(pdf, name, buffer, len(buffer))
    return buffer.raw.decode("utf-16-le", "replace")


def _link_areas(pdf: Any, page: Any) -> Iterator[_LinkArea]:
    position, found, box = c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, found):
        action = raw.FPDFLink_GetAction(found)
        if action and raw.FPDFAction_GetType(action) == raw.PDFACTION_URI and raw.FPDFLink_GetAnnotRect(found, box):
            buffer = create_string_buffer(raw.FPDFAction_GetURIPath(pdf, action, None, 0))
            raw.FPDFAction_GetURIPath(pdf, action, buffer, len(buffer))
            (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            yield _LinkArea(buffer.value.decode(errors="replace"), left, right, bottom, top)


def _rows(text: Any, areas: list[_LinkArea]) -> Iterator[list[TextLine]]:
    """Each line of PDFium's, cut where it has a gap that may lie between two columns."""
    # One at a time, since the indexes in the text that PDFium gives at once are not those of its characters.
    codes = (raw.FPDFText_GetUnicode(text, index) for index in range(raw.FPDFText_CountChars(text)))
    characters = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
    for found in _LINE.finditer(characters):
        cuts = [found.start(), *_gaps(text, found), found.end()]
        pieces = (_LINE.search(characters, start, end) for start, end in pairwise(cuts))
        if row := [_line(text, piece, areas) for piece in pieces if piece and _shown(piece[0]).strip()]:
            yield row


def _gaps(text: Any, line: re.Match[str]) -> Iterator[int]:
    box, size = raw.FS_RECTF(), _size(text, line.start())
    for space in _SPACE.finditer(line.string, *line.span()):
        raw.FPDFText_GetLooseCharBox(text, space.start() - 1, box)
        if _origin(text, space.end())[0] - box.right > size:
            yield space.end()


def _line(text: Any, found: re.Match[str], areas: list[_LinkArea]) -> TextLine:
    first, last, shown = found.start(), found.end() - 1, _shown(found[0])
    (left, top), (right, bottom) = _origin(text, first), _origin(text, last)
    # An initial or a footnote's mark has a size of its own.
    size = sorted(_size(text, index) for index in (first, first + len(found[0].split()[0]) - 1, last))[1]
    near = [area for area in areas if area.bottom <= max(top, bottom) + size and area.top >= min(top, bottom)]
    return TextLine(shown, _linked(text, found, near) if near else link(shown, None), size, left, right, top, bottom)


def _linked(text: Any, line: re.Match[str], areas: list[_LinkArea]) -> str:
    box = raw.FS_RECTF()

    def target(index: int) -> str | None:
        raw.FPDFText_GetLooseCharBox(text, index, box)
        x, y = (box.left + box.right) / 2, (box.bottom + box.top) / 2
        return next((a.target for a in areas if a.left <= x <= a.right and a.bottom <= y <= a.top), None)

    runs = groupby(range(*line.span()), target)
    return "".join(link(_shown("".join(line.string[index] for index in run)), url) for url, run in runs)


def _shown(characters: str) -> str:
    whole = characters.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return _UNSHOWN.sub("", whole).translate(_LIGATURES)


def _origin(text: Any, index: int) -> tuple[float, float]:
    x, y = c_double(), c_double()
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    return x.value, y.value


def _size(text: Any, index: int) -> float:
    """In points on the page. Many writers set a font of size 1, and scale it."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text, index, matrix)
    size: float = abs(raw.FPDFText_GetFontSize(text, index)) * hypot(matrix.c, matrix.d)
    return round(size, 1) if size >= 1 else 1.0
