"""Finds columns, paragraphs and headings in a PDF, which knows only where its lines are and how large."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

# The last two are the bullets of the fonts Symbol and Wingdings.
_BULLET = re.compile(r"[•◦▪‣●■\uf0b7\uf0a7]\s*")
_NUMBER = re.compile(r"\d{1,3}[.)] ")
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
MAX_HEADING = 200


class TextLine(NamedTuple):
    text: str
    html: str
    size: float
    # Where its first and its last character stand. They are on two rows if it holds a divided word.
    left: float
    right: float
    top: float
    bottom: float


def by_column(rows: Iterable[list[TextLine]]) -> list[TextLine]:
    """A page's lines in the order of reading, from its rows, each of which is cut at its wide gaps.

    Most programs draw a page in that order, but some go across the columns. Those are told from a table by their text,
    which fills each column row after row.
    """
    lines: list[TextLine] = []
    run: list[list[TextLine]] = []
    for row in rows:
        if run and not _continues(run, row):
            lines += _in_order(run)
            run = []
        if run or len(row) > 1:
            run.append(row)
        else:
            lines += row
    return lines + _in_order(run)


def _column_of(line: TextLine, first_row: list[TextLine]) -> int:
    return sum(line.left >= start.left - 3 * start.size for start in first_row[1:])


def _continues(run: list[list[TextLine]], row: list[TextLine]) -> bool:
    """Whether a row is just below the others, and crosses no gap of the first."""
    first = run[0]
    if not -0.5 < _spacing(run[-1][0], row[0]) < 4:
        return False
    ends = ((line.right, _column_of(line, first) + 1) for line in row)
    return all(following == len(first) or right < first[following].left for right, following in ends)


def _in_order(run: list[list[TextLine]]) -> list[TextLine]:
    columns: list[list[TextLine]] = [[] for _ in run[0]] if run else []
    for row in run:
        for number, pieces in groupby(row, lambda line: _column_of(line, run[0])):
            columns[number].append(_joined(list(pieces)))
    if all(map(_is_running_text, columns)):
        return [line for column in columns for line in column]
    return list(map(_joined, run))


def _is_running_text(column: list[TextLine]) -> bool:
    """Whether most lines are long, and most go on with a sentence that the one above began."""
    long = sum(line.right - line.left >= 10 * line.size for line in column)
    going_on = sum(not (line.text[0].isupper() or line.text[0].isdigit()) for line in column)
    return len(column) >= 3 and min(long, going_on) >= len(column) / 2


def _joined(pieces: list[TextLine]) -> TextLine:
    text, html = " ".join(each.text for each in pieces), " ".join(each.html for each in pieces)
    size = max(pieces, key=lambda each: len(each.text)).size
    return TextLine(text, html, size, pieces[0].left, pieces[-1].right, pieces[0].top, pieces[-1].bottom)


class Layout:
    """A document's usual size of type and spacing of lines, by which each page is judged."""

    def __init__(self, pages: list[list[TextLine]]) -> None:
        sizes: Counter[float] = Counter()
        spacings: Counter[float] = Counter()
        for lines in pages:
            for line in lines:
                sizes[line.size] += len(line.text)
            for above, below in pairwise(lines):
                if above.size == below.size and 0.8 <= (spacing := _spacing(above, below)) <= 2.5:
                    spacings[round(spacing, 1)] += len(above.text)
        usual = sizes.most_common(1)[0][0]
        self._heading_sizes = sorted((size for size in sizes if size >= usual * 1.15), reverse=True)
        self._max_spacing = 1.2 * (spacings.most_common(1)[0][0] if spacings else 1.2)

    def html(self, lines: list[TextLine]) -> str:
        """One page's."""
        runs = groupby(map(self._element, self._blocks(lines)), lambda element: element.startswith("<li>"))
        return "".join(f"<ul>{''.join(run)}</ul>" if is_list else "".join(run) for is_list, run in runs)

    def _blocks(self, lines: list[TextLine]) -> Iterator[list[TextLine]]:
        block = lines[:1]
        for above, line in pairwise(lines):
            is_near = -0.5 < _spacing(above, line) <= self._max_spacing
            is_item = _BULLET.match(line.text) or _NUMBER.match(line.text)
            if not is_near or abs(above.size - line.size) > 0.1 * line.size or is_item:
                yield block
                block = []
            block.append(line)
        if block:
            yield block

    def _element(self, block: list[TextLine]) -> str:
        if block[0].size in self._heading_sizes and sum(len(line.text) for line in block) <= MAX_HEADING:
            level = min(self._heading_sizes.index(block[0].size) + 1, 6)
            return f"<h{level}>{' '.join(line.html for line in block)}</h{level}>"
        left, right = min(line.left for line in block), max(line.right for line in block)
        pieces = [block[0].html]
        for above, line in pairwise(block):
            # Running text fills a column. A line that stops short, as in an address or in code, was ended on purpose.
            is_full = above.right - left >= max(0.75 * (right - left), 12 * above.size)
            space = "" if _UNSPACED.match(above.text[-1] + line.text[0]) else " "
            pieces += [space if is_full else "<br>", line.html]
        markup = "".join(pieces)
        return f"<li>{markup[bullet.end() :]}</li>" if (bullet := _BULLET.match(markup)) else f"<p>{markup}</p>"


def _spacing(above: TextLine, below: TextLine) -> float:
    return (above.bottom - below.top) / below.size
