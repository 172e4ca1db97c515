"""Rows as a table, CSV or JSON. Each streams."""

import csv
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ampelopsis.cli.output.terminal import note
from ampelopsis.db.query import Column
from ampelopsis.export.values import csv_cell, distinct_names
from ampelopsis.export.values import to_json as to_json
from ampelopsis.text.controls import safe
from ampelopsis.text.figures import counted

Stream = Iterable[list[Column] | tuple[Any, ...]]
# A table's widths come from this many rows.
_MEASURED = 1000


def _results(stream: Stream) -> Iterator[tuple[list[Column], Iterator[tuple[Any, ...]]]]:
    items = iter(stream)
    columns = next(items, None)

    def rows() -> Iterator[tuple[Any, ...]]:
        nonlocal columns
        for item in items:
            if isinstance(item, list):
                columns = item
                return
            yield item

    while isinstance(columns, list):
        current, columns = columns, None
        yield current, rows()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _fitted(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    text = text[: width - 1]
    while _width(text) > width - 1:
        text = text[:-1]
    return text + "…"


def table(columns: Sequence[Column], rows: Iterable[Sequence[str | None]], cut: bool) -> int:
    """Prints aligned rows and returns how many. With `cut`, the widest columns are cut to fit the terminal."""
    cells = ([safe(re.sub(r"[\n\t]", " ", cell or "")) for cell in row] for row in rows)
    head = [[safe(column.name) for column in columns], *islice(cells, _MEASURED)]
    widths = [min(max(map(_width, column)), 200) for column in zip(*head, strict=True)]
    if cut:
        room = shutil.get_terminal_size().columns - 2 * len(widths) + 1
        while sum(widths) > room and max(widths) > 8:
            widths[widths.index(max(widths))] -= 1
    count = -2
    for row in chain([head[0], ["-" * width for width in widths]], head[1:], cells):
        line = []
        for column, width, cell in zip(columns, widths, row, strict=True):
            cell = _fitted(cell, width) if cut else cell
            padding = " " * (width - _width(cell))
            line.append(padding + cell if column.is_number else cell + padding)
        print("  ".join(line).rstrip())
        count += 1
    return count


def write_table(stream: Stream) -> None:
    """Prints each result of a query as a table."""
    for columns, rows in _results(stream):
        count = table(columns, rows, cut=sys.stdout.isatty())
        if sys.stdout.isatty():
            note(f"({counted(count, 'row')})")


def write_csv(stream: Stream) -> None:
    """Prints each result of a query as CSV."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    on_terminal = sys.stdout.isatty()

    def cell(text: str | None, is_number: bool) -> str | None:
        text = csv_cell(text, is_number)
        return safe(text) if text and on_terminal else text

    for columns, rows in _results(stream):
        writer.writerow(cell(column.name, False) for column in columns)
        writer.writerows(map(cell, row, (column.is_number for column in columns)) for row in rows)


def _objects(stream: Stream) -> Iterator[str]:
    for columns, rows in _results(stream):
        names = distinct_names(columns)
        yield from (to_json(dict(zip(names, row, strict=True))) for row in rows)


def write_jsonl(stream: Stream) -> None:
    """Prints each row as a JSON object on a line."""
    for line in _objects(stream):
        print(line)


def write_json(stream: Stream) -> None:
    """Prints all rows as one JSON array."""
    separator = "["
    for line in _objects(stream):
        print(separator, line, sep="\n", end="")
        separator = ","
    print("[]" if separator == "[" else "\n]")


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json, "jsonl": write_jsonl}
