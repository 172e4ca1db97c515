"""Writes a prepared tree as Markdown: CommonMark, with GitHub's tables and formulas."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from turbohtml import Element, Node

from ampelopsis.readers.html.text import flatten
from ampelopsis.readers.markdown import code
from ampelopsis.readers.markdown.inline import (
    BLOCKS,
    CONTROL,
    HEADINGS,
    MAX_DEPTH,
    SPANS,
    Spans,
    backticks,
    escape,
    tex_of,
    tidy,
)
from ampelopsis.readers.markdown.prepare import PLACE

MAX_COLUMNS = 100
_STARTS_BLOCK = re.compile(
    r"^(?:(?=#{1,6}(?: |$)|>|[+-](?: |$)|[-=:|][-=:| ]*$|\$\$$)|\d{1,9}(?=[.)](?: |$)))", re.MULTILINE
)
_CLOSES_HEADING = re.compile(r"(?<![^ ])#+$")
_STRUCTURE = frozenset((*HEADINGS, "pre", "table", "ul", "ol", "dl", "blockquote"))
# Stands before each heading until its offset is known.
_HEADING_START = "\x03"


def _children(element: Element, *tags: str) -> Iterator[Element]:
    return (each for each in element if isinstance(each, Element) and each.tag in tags)


def _holds_structure(element: Element) -> bool:
    return any(each.tag in _STRUCTURE for each in element.iter_elements())


def _number(element: Element, attribute: str) -> int:
    value = (element.attr(attribute) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 9 else 1


def _prefixed(text: str, first: str, rest: str) -> str:
    head, *lines = text.split("\n")
    return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in lines)])


class Writer:
    """Gathers the Markdown of one page. It takes the trees apart."""

    def __init__(self, spans: Spans) -> None:
        self._spans = spans
        self._written: list[str] = []
        self._fragments: list[str] = []

    def add(self, element: Element) -> None:
        for pre in list(element.iter_elements("pre", include_self=True)):
            code.flatten(pre)
        flatten(element, "span")
        self._written += self._blocks([element], 0)

    def finish(self) -> tuple[str, list[tuple[int, str]]]:
        """The Markdown, and the places of its headings."""
        sections = "\n\n".join(self._written).split(_HEADING_START)
        offset, places = 0, []
        for before, fragment in zip(sections[:-1], self._fragments, strict=True):
            offset += len(before)
            places.append((offset, fragment))
        return "".join(sections), places

    def _blocks(self, nodes: Iterable[Node], depth: int) -> list[str]:
        blocks: list[str] = []
        line: list[str] = []
        self._walk(nodes, depth, blocks, line)
        _end_paragraph(blocks, line)
        return blocks

    def _walk(self, nodes: Iterable[Node], depth: int, blocks: list[str], line: list[str]) -> None:
        for node in nodes:
            if not isinstance(node, Element) or depth > MAX_DEPTH:
                if not (text := node.text).isspace():
                    line.append(escape(text))
                elif line:
                    line.append(" ")
            elif (tag := node.tag) in BLOCKS or (tag == "math" and node.attr("display") == "block"):
                _end_paragraph(blocks, line)
                blocks += self._block(node, depth + 1)
            elif tag in SPANS and not _holds_structure(node):
                line.append(self._spans.span(node, depth + 1))
            else:
                # A link cannot be around blocks, so it goes on their heading.
                if tag == "a" and (heading := next(node.iter_elements(HEADINGS), None)):
                    heading.wrap_children(Element("a", {"href": node.attr("href") or ""}))
                self._walk(node, depth + 1, blocks, line)

    def _line(self, element: Element, depth: int, line_break: str = " ") -> str:
        return tidy(self._spans.inside(element, depth)).replace("\n", line_break)

    def _block(self, element: Element, depth: int) -> list[str]:
        tag = element.tag
        if tag in HEADINGS:
            if not (text := _CLOSES_HEADING.sub(r"\\\g<0>", self._line(element, depth))):
                return []
            self._fragments.append(quote(element.attr(PLACE) or "", safe="/:?@!$&'*+,;="))
            return [f"{_HEADING_START}{'#' * int(tag[1])} {text}"]
        if tag == "math":
            return _formula(element)
        if tag == "pre":
            return _code(element)
        if tag in ("ul", "ol", "menu"):
            return self._list(element, depth)
        if tag == "table":
            return self._table(element, depth)
        blocks = self._blocks(element, depth)
        if tag == "blockquote" and blocks:
            return [_prefixed("\n\n".join(blocks), "> ", "> ")]
        return ["---"] if tag == "hr" else blocks

    def _list(self, element: Element, depth: int) -> list[str]:
        children = [each for each in element if isinstance(each, Element) or each.text.strip()]
        if not all(isinstance(each, Element) for each in children):
            return self._blocks(element, depth)
        items: list[list[str]] = []
        for child in children:
            assert isinstance(child, Element)
            blocks = self._blocks([child], depth)
            if child.tag in ("ul", "ol") and items:
                items[-1] += blocks
            elif blocks:
                items.append(blocks)
        lines = []
        for number, (text, *rest) in enumerate(items, _number(element, "start")):
            marker = f"{number}. " if element.tag == "ol" else "- "
            text += "".join(("\n" if block.startswith(("- ", "1. ")) else "\n\n") + block for block in rest)
            lines.append(_prefixed(text, marker, " " * len(marker)))
        return ["\n".join(lines)] if lines else []

    def _table(self, table: Element, depth: int) -> list[str]:
        groups = (table, *_children(table, "thead"), *_children(table, "tbody"), *_children(table, "tfoot"))
        lines = (row for group in groups for row in _children(group, "tr"))
        rows = [cells for row in lines if (cells := list(_children(row, "td", "th")))]
        has_head = bool(rows) and (any(_children(table, "thead")) or all(cell.tag == "th" for cell in rows[0]))
        holds_blocks = any(table.iter_elements((*HEADINGS, "table", "pre")))
        # One that only lays the page out is read cell by cell.
        if not has_head and (
            holds_blocks or table.attr("role") == "presentation" or max(map(len, rows), default=0) < 2
        ):
            return self._blocks(table, depth)
        grid: list[list[str]] = [] if has_head else [[]]
        # For each column, the first row that no cell from above covers.
        free: dict[int, int] = {}
        for number, cells in enumerate(rows):
            texts: list[str] = []
            for cell in cells:
                while free.get(len(texts), 0) > number:
                    texts.append("")
                width = max(min(_number(cell, "colspan"), MAX_COLUMNS - len(texts)), 1)
                if len(texts) < MAX_COLUMNS:
                    free |= dict.fromkeys(range(len(texts), len(texts) + width), number + _number(cell, "rowspan"))
                texts += [self._line(cell, depth + 2, "<br>").replace("|", "\\|"), *[""] * (width - 1)]
            grid.append(texts)
        if not any(map(any, grid)):
            return []
        # A row shorter than the head is filled up by whatever reads it.
        width = max(map(len, grid))
        grid[:1] = grid[0] + [""] * (width - len(grid[0])), ["---"] * width
        captions = [block for caption in _children(table, "caption") for block in self._blocks(caption, depth + 1)]
        return [*captions, "\n".join(f"| {' | '.join(texts)} |" for texts in grid)]


def _end_paragraph(blocks: list[str], line: list[str]) -> None:
    if line and (text := tidy("".join(line))):
        if "\n" in text or _STARTS_BLOCK.match(text):
            text = _STARTS_BLOCK.sub(r"\g<0>\\", text).replace("\n", "  \n")
        blocks.append(text)
    line.clear()


def _code(pre: Element) -> list[str]:
    text = re.sub(r"\r\n?", "\n", CONTROL.sub("", pre.text)).lstrip("\n").rstrip()
    fence = backticks(text, 3)
    return [f"{fence}{pre.attr(code.LANGUAGE) or ''}\n{text}\n{fence}"] if text else []


def _formula(math: Element) -> list[str]:
    tex = tex_of(math)
    # An empty group means nothing to TeX, and keeps the line from starting another block.
    guard = "{}" if _STARTS_BLOCK.match(tex) or tex.startswith(("*", "_", "~")) else ""
    return [f"$$\n{guard}{tex}\n$$"] if tex else []
