"""Records as the rows of a table."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ampelopsis.db.console_results import RecordRow

MAX_CELL = 300
MAX_COLUMNS = 60


class RecordCell(NamedTuple):
    text: str | None
    is_number: bool
    # The text and the problem of each value here that could not be read.
    unread: list[list[str]]


def field_names(declared: Sequence[str], records: Iterable[RecordRow]) -> list[str]:
    """The fields that the extractor declares, and then any others that these records have."""
    return list(dict.fromkeys([*declared, *(name for record in records for name in record.data)]))


class RecordTable:
    """Each row is a page's URL and a cell for each of `columns`. `left_out` counts the fields that have none."""

    def __init__(self, declared: Sequence[str], records: Sequence[RecordRow]) -> None:
        names = field_names(declared, records)
        self.columns, self.left_out = names[:MAX_COLUMNS], len(names[MAX_COLUMNS:])
        self.rows = [(record.url, [_cell(record, name) for name in self.columns]) for record in records]

    def is_numeric(self, column: int) -> bool:
        filled = [cells[column] for _, cells in self.rows if cells[column].text is not None]
        return bool(filled) and all(cell.is_number for cell in filled)


def _cell(record: RecordRow, name: str) -> RecordCell:
    value = record.data.get(name)
    unread = [rest for field, *rest in record.unread if field == name]
    return RecordCell(None if value is None else _text(value), type(value) in (int, float), unread)


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text[:MAX_CELL] + "…" * (len(text) > MAX_CELL)
