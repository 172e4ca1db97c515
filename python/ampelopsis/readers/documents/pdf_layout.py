"""Finds paragraphs and headings in a PDF, which knows only where its lines are and how large."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_BULLET = re.compile(r"[•◦▪‣●■]|\d{1,3}[.)] ")
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
MAX_HEADING = 200


class Line(NamedTuple):
    text: str
    html: str
    size: float
    # Where its first and its last character stand. They are on two rows if it holds a divided word.
    left: float
    right: float
    top: float
    bottom: float


class Layout:
    """A document's usual size of type and spacing of lines, by which each page is judged."""

    def __init__(self, pages: list[list[Line]]) -> None:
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

    def html(self, lines: list[Line]) -> str:
        """One page's."""
        return "".join(map(self._element, self._blocks(lines)))

    def _blocks(self, lines: list[Line]) -> Iterator[list[Line]]:
        block = lines[:1]
        for above, line in pairwise(lines):
            is_near = -0.5 < _spacing(above, line) <= self._max_spacing
            if not is_near or abs(above.size - line.size) > 0.1 * line.size or _BULLET.match(line.text):
                yield block
                block = []
            block.append(line)
        if block:
            yield block

    def _element(self, block: list[Line]) -> str:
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
        return f"<p>{''.join(pieces)}</p>"


def _spacing(above: Line, below: Line) -> float:
    return (above.bottom - below.top) / below.size
