"""PowerPoint files (.pptx): each slide's title, text, tables and speaker's notes."""

from collections.abc import Iterable, Iterator, Mapping
from html import escape
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from ampelopsis.readers.document import Content, ContentOptions, Document
from ampelopsis.readers.documents import office
from ampelopsis.readers.documents.conversion import Conversion, link, reading, table, version
from ampelopsis.readers.documents.isolation import isolated

VERSION = version("powerpoint 1", "python-pptx")
MAX_TAGS = 2_000_000


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    return _convert(body).document(url, headers, max_links)


def content(url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    return _convert(body).content(url, headers)


@reading("PowerPoint file")
@isolated
def _convert(body: bytes) -> Conversion:
    members = office.unpack(body, MAX_TAGS)
    conversion = office.described(members)
    for number, slide in enumerate(Presentation(office.repack(members)).slides, 1):
        title = slide.shapes.title
        heading = " ".join(_paragraphs(title.text_frame)) if title is not None and title.has_text_frame else ""
        if number == 1 and heading:  # The file's own title is mostly that of its template.
            conversion.title = title.text_frame.text
        blocks = [f"<h2>{heading or f'Slide {number}'}</h2>", *_blocks(each for each in slide.shapes if each != title)]
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            blocks += [f"<blockquote>{line}</blockquote>" for line in _paragraphs(notes)]
        conversion.add("".join(blocks))
    return conversion


def _blocks(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif shape.has_text_frame:
            yield from (f"<p>{line}</p>" for line in _paragraphs(shape.text_frame))
        elif getattr(shape, "has_table", False):
            yield table([" ".join(_paragraphs(cell.text_frame)) for cell in row.cells] for row in shape.table.rows)


def _paragraphs(frame: Any) -> Iterator[str]:
    """The HTML within each paragraph that has any text."""
    for paragraph in frame.paragraphs:
        pieces, rest = [], paragraph.text
        for run in filter(lambda run: run.text, paragraph.runs):
            # Line breaks and fields, such as a date, lie between the runs.
            before, _, rest = rest.partition(run.text)
            pieces += [escape(before), link(run.text, run.hyperlink.address)]
        if paragraph.text.strip():
            yield "".join([*pieces, escape(rest)]).replace("\v", "<br>")
