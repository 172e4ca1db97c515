"""The extractor `tables`. A table with no header is taken for layout, and gives nothing."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from ampelopsis.readers.page import Page
from ampelopsis.readers.structured.elements import descendants, text_of
from ampelopsis.readers.structured.limits import Budget

if TYPE_CHECKING:
    from lxml.html import HtmlElement

    # The cell that covers each column.
    Row = list[HtmlElement | None]

# The standard's own limit.
MAX_COLSPAN = 1000

_TABLE = re.compile("<table", re.IGNORECASE)
_SPAN = re.compile(r"\s*\+?0*([0-9]{1,9})")
_GROUPS = ("thead", "tbody", "tfoot", "table")


def records(page: Page) -> Iterator[dict[str, str | None]]:
    """A record for each row, by the columns' headers; or one for a table of names and values."""
    if _TABLE.search(page.source):
        yield from _TableReader(page.html).records()


class _TableReader:
    def __init__(self, root: "HtmlElement") -> None:
        self._budget = Budget("its tables", "cells")
        self._texts: dict[HtmlElement, str] = {}
        # The header rows and the other rows of each table of data.
        self._tables: dict[HtmlElement, tuple[list[Row], list[Row]]] = {}
        for table in root.xpath("//table[not(ancestor::template)]"):
            if table.get("role", "").strip().lower() not in ("presentation", "none"):
                head, body = _split(list(self._grid(table)))
                if body and (head or _are_pairs(body)):
                    self._tables[table] = head, body

    def records(self) -> Iterator[dict[str, str | None]]:
        for head, body in self._tables.values():
            for record in self._by_column(head, body) if head else [self._by_row(body)]:
                self._budget.spend(0, sum(len(name) + len(value or "") for name, value in record.items()))
                if any(record.values()):
                    yield record

    def _grid(self, table: "HtmlElement") -> "Iterator[Row]":
        """A span ends with its group of rows."""
        for _, group in groupby(_cells_by_row(table), lambda row: next(row[0].iterancestors(*_GROUPS))):
            # For a column, the cell that reaches down into it, and its last row.
            spans: dict[int, tuple[HtmlElement, float]] = {}
            for number, (_, cells) in enumerate(group):
                spans = {column: span for column, span in spans.items() if span[1] >= number}
                column = 0
                for cell in cells:
                    while column in spans:
                        column += 1
                    width = min(_span(cell, "colspan") or 1, MAX_COLSPAN)
                    last = number + (_span(cell, "rowspan") or float("inf")) - 1
                    self._budget.spend(width - 1)
                    spans.update(dict.fromkeys(range(column, column + width), (cell, last)))
                if spans:
                    self._budget.spend(max(spans) + 1)
                    yield [spans[column][0] if column in spans else None for column in range(max(spans) + 1)]

    def _by_column(self, head: "list[Row]", body: "list[Row]") -> Iterator[dict[str, str | None]]:
        width = max(map(len, (*head, *body)))
        self._budget.spend(sum(width - len(row) for row in (*head, *body)))
        above = [[self._text(row[column]) for row in head if column < len(row)] for column in range(width)]
        self._budget.spend(0, sum(len(text) for texts in above for text in texts))
        names = _distinct([" ".join(text for text, _ in groupby(filter(None, texts))) for texts in above])
        repeated = {tuple(map(self._text, row)) for row in head}
        for row in body:
            texts = tuple(map(self._text, row))
            if texts not in repeated and not (width > 1 and _is_title(row)):
                yield dict.fromkeys(names) | {name: text or None for name, text in zip(names, texts, strict=False)}

    def _by_row(self, body: "list[Row]") -> dict[str, str | None]:
        pairs = [pair for row in body for pair in _pairs(row)]
        names = _distinct([self._text(row[0]).removesuffix(":").rstrip() for row in pairs])
        return {name: self._text(row[-1]) or None for name, row in zip(names, pairs, strict=True)}

    def _text(self, cell: "HtmlElement | None") -> str:
        """A table of data within the cell has its own records, and is left out."""
        if cell is None:
            return ""
        if cell not in self._texts:
            self._texts[cell] = text_of(cell, self._tables.__contains__)[0]
        return self._texts[cell]


def _cells_by_row(table: "HtmlElement") -> "Iterator[tuple[HtmlElement, list[HtmlElement]]]":
    """Each row's first element, and its cells. Cells that lack a tr make a row too."""
    rows: list[tuple[HtmlElement, list[HtmlElement]]] = []
    is_open = False
    for element in descendants(table, lambda each: each.tag == "table"):
        is_cell = element.tag in ("td", "th")
        if element.tag == "tr" or (is_cell and not is_open):
            rows.append((element, []))
            is_open = True
        if is_cell:
            rows[-1][1].append(element)
        is_open &= element.tag not in _GROUPS[:3]
    return iter(rows)


def _span(cell: "HtmlElement", name: str) -> int:
    return int(found[1]) if (found := _SPAN.match(cell.get(name, ""))) else 1


def _split(rows: "list[Row]") -> "tuple[list[Row], list[Row]]":
    """The rows that head the columns, and the rest. A title across the table heads none."""
    if any(len(set(row)) > 1 for row in rows):
        rows = [row for row in rows if not (_is_title(row) and len(row) > 1)] or rows
        rows = rows[len(list(takewhile(lambda row: len(set(row)) == 1, rows))) :]
    count = len(list(takewhile(_is_in_thead, rows))) or len(list(takewhile(_is_all_headers, rows)))
    if count == len(rows) or (not count and all(map(_is_bold, set(rows[0]))) and len(rows[0]) > 1):
        count = 1
    return rows[:count], rows[count:]


def _is_in_thead(row: "Row") -> bool:
    return any(cell is not None and next(cell.iterancestors(*_GROUPS)).tag == "thead" for cell in row[-1:])


def _is_header(cell: "HtmlElement | None") -> bool:
    return cell is not None and cell.tag == "th"


def _is_all_headers(row: "Row") -> bool:
    """The corner above the rows' own headers may be an empty td."""
    corner, *rest = row
    is_blank = corner is not None and not len(corner) and not (corner.text or "").strip()
    return (_is_header(corner) or (is_blank and bool(rest))) and all(map(_is_header, rest))


def _is_title(row: "Row") -> bool:
    return len(set(row)) == 1 and _is_header(row[0])


def _is_bold(cell: "HtmlElement | None") -> bool:
    """Whether all its text is bold, as an editor writes a header; or it is empty."""
    if cell is None or _is_header(cell):
        return True
    shown, _ = text_of(cell, lambda each: each.tag in ("b", "strong", "table"))
    return not shown and next(cell.iter("table", "img"), None) is None


def _pairs(row: "Row") -> "list[Row]":
    """Its names, each with its value, if it has nothing else."""
    cells = list(dict.fromkeys(row))
    is_paired = list(map(_is_header, cells)) == [True, False] * (len(cells) // 2)
    return [cells[n : n + 2] for n in range(0, len(cells), 2)] if is_paired else []


def _are_pairs(rows: "list[Row]") -> bool:
    """Whether each row is names and their values, but for those with a single cell."""
    return any(map(_pairs, rows)) and all(_pairs(row) or len(set(row)) == 1 for row in rows)


def _distinct(headers: list[str]) -> list[str]:
    """An empty header is named by its position, and a repeated one is numbered."""
    names: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for position, header in enumerate(headers, 1):
        name = header = header or f"column {position}"
        while name in names:
            uses[header] += 1
            name = f"{header} {uses[header] + 1}"
        names[name] = None
    return list(names)
