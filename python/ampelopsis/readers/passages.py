"""Cuts Markdown into passages: at headings, and within a long section between blocks, lines or sentences."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_HEADING = re.compile(r"(#{1,6}) +(.*)")
# The start of code or of a formula on lines of its own, perhaps within a list or a quotation.
_FENCE = re.compile(r"(?:[ >]|[-*+] |\d{1,9}[.)] )*+(`{3,}+(?=[^`]*$)|~{3,}+|\$\$(?=$))")
_ROW = re.compile(r"[ >]*+\|")
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)*_]*\s+|[。！？]")
_LINK = re.compile(r"!?\[((?:[^\[\]\\]|\\.)*+)\]\((?:[^()\\]|\\.|\([^()]*+\))*+\)")
_MARKS = re.compile(r"\\([!-/:-@\[-`{-~])|(`+) ?(.+?) ?\2|\*+|~~|</?(?:su[bp]|strong|em|del|br)>")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+(?:['’.-]\w+)*")


class Passage(NamedTuple):
    fragment: str | None
    headings: tuple[str, ...]
    text: str


class _Unit(NamedTuple):
    """A line, or a whole block of code."""

    start: int
    end: int
    starts_block: bool
    may_be_cut: bool


def plain(markdown: str) -> str:
    """The words that a reader sees in some Markdown, without its links' targets and its marks."""
    for _ in range(2):  # An image may be within a link.
        markdown = _LINK.sub(r"\1", markdown)
    return _MARKS.sub(lambda found: found[1] or found[3] or "", markdown)


def count_words(markdown: str) -> int:
    """A Chinese or Japanese character counts as a word."""
    return sum(1 for _ in _WORD.finditer(_LINK.sub(r"\1", markdown)))


def _units(markdown: str) -> Iterator[_Unit]:
    position, starts_block = 0, True
    fence, fenced_from = "", 0
    for line in markdown.split("\n"):
        start, end, position = position, position + len(line), position + len(line) + 1
        if fence:
            if (bare := line.lstrip(" >").rstrip()).startswith(fence) and not bare.strip(fence[0]):
                yield _Unit(fenced_from, end, starts_block, False)
                fence, starts_block = "", False
        elif not line.strip():
            starts_block = True
        elif opening := _FENCE.match(line):
            fence, fenced_from = opening[1], start
        else:
            yield _Unit(start, end, starts_block, not _ROW.match(line))
            starts_block = False
    if fence:
        yield _Unit(fenced_from, len(markdown), starts_block, False)


def _split(markdown: str, unit: _Unit, size: int) -> Iterator[_Unit]:
    """Cuts a long line after sentences, or failing that after words."""
    start, starts_block = unit.start, unit.starts_block
    while unit.end - start > size:
        ends = [found.end() for found in _SENTENCE_END.finditer(markdown, start + size // 3, start + size)]
        cut = ends[-1] if ends else markdown.rfind(" ", start + 1, start + size) + 1 or start + size
        yield _Unit(start, cut, starts_block, False)
        start, starts_block = cut, False
    yield _Unit(start, unit.end, starts_block, False)


class _Cutter:
    def __init__(self, markdown: str, places: Sequence[tuple[int, str]], size: int) -> None:
        self._markdown, self._places, self._size = markdown, places, size
        self._offsets = [offset for offset, _ in places]
        self.passages: list[Passage] = []
        self._path: list[tuple[int, str]] = []
        self._units: list[_Unit] = []
        # How many of those are headings, which always come first.
        self._headings = 0

    def _fragment(self, offset: int) -> str:
        return self._places[n - 1][1] if (n := bisect_right(self._offsets, offset)) else ""

    def add(self, unit: _Unit) -> None:
        markdown, units = self._markdown, self._units
        heading = _HEADING.fullmatch(markdown, unit.start, unit.end) if unit.starts_block else None
        has_body = len(units) > self._headings
        if heading:
            level = len(heading[1])
            # A heading with nothing under it but deeper ones goes with those.
            if has_body or (units and level <= self._path[-1][0]):
                self.flush()
            self._path = [*(each for each in self._path if each[0] < level), (level, plain(heading[2]).strip())]
            self._units.append(unit)
            self._headings += 1
            return
        if (
            has_body
            and (page := self._fragment(unit.start)).startswith("page=")
            and page != self._fragment(units[-1].start)
        ):
            self.flush()
        for piece in _split(markdown, unit, self._room()) if unit.may_be_cut else [unit]:
            while len(self._units) > self._headings and piece.end - self._units[0].start > self._size:
                # Between two blocks, if it holds more than one.
                starts = [n for n, each in enumerate([*self._units, piece]) if each.starts_block and n > self._headings]
                self.flush(starts[-1] if starts else None)
            self._units.append(piece)

    def _room(self) -> int:
        """The longest line that fits, with the headings that wait for it."""
        waiting = self._units[-1].end - self._units[0].start + 2 if 0 < self._headings == len(self._units) else 0
        return max(self._size - waiting, self._size // 2, 1)

    def flush(self, count: int | None = None) -> None:
        """Makes a passage of the first `count` units, or of all."""
        units, self._units = self._units[:count], self._units[count:] if count else []
        if units and (text := self._markdown[units[0].start : units[-1].end].rstrip()):
            place = units[max(self._headings - 1, 0)].start
            self.passages.append(Passage(self._fragment(place) or None, tuple(name for _, name in self._path), text))
        self._headings = 0


def cut(markdown: str, places: Sequence[tuple[int, str]], size: int) -> list[Passage]:
    """Passages of at most `size` characters, but that code and table rows stay whole. `places` are as in Content."""
    cutter = _Cutter(markdown, places, size)
    for unit in _units(markdown):
        cutter.add(unit)
    cutter.flush()
    return cutter.passages
