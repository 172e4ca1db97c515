"""Excel workbooks (.xlsx and .xls): a heading and a table for each visible sheet, with values in place of formulas."""

import re
from collections.abc import Mapping
from functools import reduce
from html import escape
from io import BytesIO

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from ampelopsis.readers.document import Content, ContentOptions, Document
from ampelopsis.readers.documents import office
from ampelopsis.readers.documents.conversion import Conversion, UnreadableError, check_size, reading, table, version
from ampelopsis.readers.documents.isolation import isolated

VERSION = version("excel 1", "python-calamine")
MAX_TAGS = 5_000_000
MAX_CELLS = 500_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?>[^<>]*?\br\s*=\s*["']([A-Za-z]{1,9})(\d{1,12}))[^<>]*+(?<!/)>""")


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    return _convert(body).document(url, headers, max_links)


def content(url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    return _convert(body).content(url, headers)


@reading("Excel file")
@isolated
def _convert(body: bytes) -> Conversion:
    conversion, workbook = _open(body)
    cells = characters = 0
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        cells += sheet.height * sheet.width
        _check_cells(cells)
        rows = []
        for values in sheet.iter_rows() if sheet.height else ():
            if any(row := list(map(_shown, values))):
                rows.append(row)
                characters += sum(map(len, row))
                check_size(characters)
        if rows:
            filled = [column for column in zip(*rows, strict=True) if any(column)]
            conversion.add(f"<h2>{escape(about.name)}</h2>{table(zip(*filled, strict=True))}")
    return conversion


def _open(body: bytes) -> tuple[Conversion, CalamineWorkbook]:
    office.refuse_encrypted(body)
    if body.startswith(office.COMPOUND_FILE):
        try:
            return Conversion(), CalamineWorkbook.from_filelike(BytesIO(body))
        except PasswordError:
            raise UnreadableError("is encrypted") from None
    members = office.unpack(body, MAX_TAGS)
    conversion = office.described(members)
    for name, xml in members.items():
        if name.startswith("xl/worksheets/_rels/") and xml:
            links = (each for each in office.parse(xml) if each.get("Type", "").endswith("/hyperlink"))
            conversion.links += [each.get("Target", "") for each in links]
        else:
            _check_cells(_extent(xml))
    return conversion, CalamineWorkbook.from_filelike(office.repack(members))


def _extent(sheet: bytes) -> int:
    """The cells in the rectangle around a sheet's values. The library sets memory aside for all of them at once."""
    letters, rows = set(), set()
    for cell in _FILLED_CELL.finditer(sheet):
        letters.add(cell[1])
        rows.add(int(cell[2]))
    columns = [reduce(lambda number, letter: number * 26 + letter - 64, each.upper(), 0) for each in letters]
    return (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1) if rows else 0


def _check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise UnreadableError(f"is too large: it spans over {MAX_CELLS:,} cells")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    # Excel shows 15 digits, which hides the error of binary fractions.
    return f"{value:.15g}" if isinstance(value, float) else escape(str(value).strip())
