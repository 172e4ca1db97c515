"""An Excel workbook, written in constant memory. Text is only ever text: never a formula, a link or a number.

Nothing is cut. Rows past a sheet's limit go on in another sheet, and text past a cell's limit in the sheet "Overflow".
"""

import logging
import math
import shutil
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from ampelopsis.db.query import Column
from ampelopsis.db.session import Row
from ampelopsis.export.values import distinct_names, to_json
from ampelopsis.text.figures import counted

log = logging.getLogger(__name__)

# Excel's limits. It counts a cell's characters in UTF-16, and keeps 15 digits of a number.
MAX_ROWS = 1_048_576
MAX_CELL = 32_767
MAX_EXACT = 10**15
CONTINUED = " […continued in the sheet Overflow]"
_FIRST_DAY = date(1900, 3, 1)
_FORMATS = {
    "utc": 'yyyy-mm-dd hh:mm:ss "UTC"',
    "datetime": "yyyy-mm-dd hh:mm:ss",
    "date": "yyyy-mm-dd",
    "time": "hh:mm:ss",
    "duration": "[h]:mm:ss",
}

Sheet = tuple[str, Sequence[str], Iterable[Sequence[Any]]]
"""A name of up to 25 characters, the names of the columns, and the rows."""


def write(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Writes the result of a query as a workbook."""
    write_sheets(file, [("Rows", distinct_names(columns), rows)])


def write_sheets(file: IO[bytes], sheets: Iterable[Sheet]) -> None:
    """Writes tables of Python values as a workbook, a sheet to each."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory(prefix="ampelopsis-xlsx-") as folder:
        path = Path(folder, "book.xlsx")
        book = Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        cells = _Cells(book)
        try:
            for name, columns, rows in sheets:
                table = _Table(cells, name, columns)
                for row in rows:
                    table.add(row)
                table.finish()
            cells.finish()
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                sheet.row_data_fh.close()
        with path.open("rb") as whole:
            shutil.copyfileobj(whole, file)


class _Table:
    """Rows under a header, on as many sheets as they need."""

    def __init__(self, cells: "_Cells", name: str, columns: Sequence[str]) -> None:
        self._cells, self._name, self._columns = cells, name, columns
        self._sheets = 0
        self._start_sheet()

    def _start_sheet(self) -> None:
        self._sheets += 1
        self._sheet = self._cells.book.add_worksheet(self._name + f" {self._sheets}" * (self._sheets > 1))
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(self._columns) - 1, 24)
        self._sheet.set_row(0, None, self._cells.bold)
        self._row = -1
        self.add(self._columns)

    def add(self, values: Sequence[Any]) -> None:
        if self._row + 1 == MAX_ROWS:
            self._add_filter()
            self._start_sheet()
        self._row += 1
        for column, value in enumerate(values):
            if value is not None:
                self._cells.write(self._sheet, self._row, column, value)

    def _add_filter(self) -> None:
        self._sheet.autofilter(0, 0, self._row, len(self._columns) - 1)

    def finish(self) -> None:
        self._add_filter()
        if self._sheets > 1:
            log.warning("An Excel sheet holds %s rows, so these fill %s sheets.", f"{MAX_ROWS:,}", self._sheets)


class _Cells:
    """Writes each value as the kind of cell that holds it, or else as text."""

    def __init__(self, book: Any) -> None:
        self.book = book
        self.bold = book.add_format({"bold": True})
        self._formats = {name: book.add_format({"num_format": pattern}) for name, pattern in _FORMATS.items()}
        self._overflow: _Table | None = None
        self._long = 0

    def write(self, sheet: Any, row: int, column: int, value: Any) -> None:
        if isinstance(value, str):
            self._write_text(sheet, row, column, value)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif _is_number(value):
            sheet.write_number(row, column, float(value))
        elif kind := _kind_of_time(value):
            plain = value.astimezone(UTC).replace(tzinfo=None) if kind == "utc" else value
            if kind == "duration":
                sheet.write_number(row, column, value / timedelta(days=1), self._formats[kind])
            else:
                sheet.write_datetime(row, column, plain, self._formats[kind])
        else:
            self._write_text(sheet, row, column, _as_text(value))

    def _write_text(self, sheet: Any, row: int, column: int, text: str) -> None:
        if len(text) > MAX_CELL // 2 and len(text.encode("utf-16-le")) > 2 * MAX_CELL:
            text = self._spill(sheet, row, column, text)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take it for its own markup, and copy it into the file unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)

    def _spill(self, sheet: Any, row: int, column: int, text: str) -> str:
        """Puts all but the start of a text in the sheet Overflow, and returns what its own cell shows."""
        from xlsxwriter.utility import xl_rowcol_to_cell

        first, *rest = _pieces(text, MAX_CELL - len(CONTINUED))
        self._overflow = self._overflow or _Table(self, "Overflow", ["sheet", "cell", "part", "text"])
        for part, piece in enumerate(rest, 2):
            self._overflow.add([sheet.name, xl_rowcol_to_cell(row, column), part, piece])
        self._long += 1
        return first + CONTINUED

    def finish(self) -> None:
        if self._overflow:
            self._overflow.finish()
            texts = counted(self._long, "longer text goes", "longer texts go")
            log.warning("An Excel cell holds %s characters, so %s on in the sheet Overflow.", f"{MAX_CELL:,}", texts)


def _pieces(text: str, units: int) -> Iterator[str]:
    """Cuts text into pieces of at most so many UTF-16 units, between characters."""
    start = 0
    while start < len(text):
        piece = text[start : start + units].encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore")
        start += len(piece)
        yield piece


def _is_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return value.is_finite() and abs(value) < MAX_EXACT
    return isinstance(value, int) and abs(value) < MAX_EXACT


def _kind_of_time(value: Any) -> str | None:
    """The name of the format for a time, or None for anything that Excel cannot show as one."""
    if isinstance(value, datetime):
        return None if value.date() <= _FIRST_DAY else "utc" if value.tzinfo else "datetime"
    if isinstance(value, date):
        return "date" if value >= _FIRST_DAY else None
    if isinstance(value, time):
        return None if value.tzinfo else "time"
    return "duration" if isinstance(value, timedelta) and value >= timedelta() else None


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        return to_json(value)
    return "\\x" + value.hex() if isinstance(value, bytes) else str(value)
