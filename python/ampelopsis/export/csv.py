"""CSV as in RFC 4180, from rows of text."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from typing import IO

from ampelopsis.db.query import Column
from ampelopsis.db.session import Row
from ampelopsis.export.values import csv_cell


def write(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Writes a line of column names, and then the rows."""
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    numeric = [column.is_number for column in columns]
    writer.writerow(csv_cell(column.name, False) for column in columns)
    writer.writerows(map(csv_cell, row, numeric) for row in rows)
