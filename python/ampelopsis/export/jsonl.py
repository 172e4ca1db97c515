"""JSON Lines."""

from collections.abc import Iterable, Sequence
from typing import IO

from ampelopsis.db.query import Column
from ampelopsis.db.session import Row
from ampelopsis.export.values import distinct_names, to_json


def write(file: IO[bytes], columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Writes each row as a JSON object on a line of its own."""
    names = distinct_names(columns)
    for row in rows:
        file.write(to_json(dict(zip(names, row, strict=True))).encode(errors="backslashreplace") + b"\n")
