"""Writes a prepared tree as Markdown: CommonMark, with GitHub's tables and formulas.

turbohtml has a writer too, but it falls back on raw HTML for many tables and deep lists, and loses the lines of code
within a cell or a link.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from turbohtml import Element, Node, Text

from ampelopsis.readers.html.text import all_but, flatten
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
_LISTS = ("ul", "ol", "menu", "dir")
_NESTING = frozenset((*_LISTS, "table", "blockquote"))
# The blocks that are more than a start and an end of a paragraph.
_STRUCTURE = (*HEADINGS, *sorted(_NESTING), "pre", "hr")
_WRITTEN = frozenset((*_STRUCTURE, "math"))
_MEANINGLESS = all_but(*SPANS)
_RULE = "---"
# Stands before each heading until its offset is known.
_HEADING_START = "\x03"


def _children(element: Element, *tags: str) -> Iterator[Element]:
    return (each for each in element if isinstance(each, Element) and each.tag in tags)


def _holders(root: Element) -> set[Node]:
    """The elements that have a heading, a list or the like within them."""
    found: set[Node] = set()
    for element in root.iter_elements(_STRUCTURE):
        node = element.parent
        while node is not None and node not in found:
            found.add(node)
            node = node.parent
    return found


def _number(element: Element, attribute: str) -> int:
    value = (element.attr(attribute) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 9 else 1


def _prefixed(text: str, first: str, rest: str) -> str:
    head, *lines = text.split("\n")
    return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in lines)])


class MarkdownWriter:
    """Gathers the Markdown of one page. It takes the trees apart."""

    def __init__(self, spans: Spans) -> None:
        self._spans = spans
        self._written: list[str] = []
        self._fragments: list[str] = []
        self._holders: set[Node] = set()

    def add(self, element: Element) -> None:
        for pre in list(element.iter_elements("pre", include_self=True)):
            code.flatten(pre)
        flatten(element, _MEANINGLESS)
        self._holders = _holders(element)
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
        # Only lists and the like recurse. Tags that were never closed can nest a page's divs hundreds deep.
        stack = [(iter(nodes), True)]
        while stack:
            for node in stack[-1][0]:
                if type(node) is Text:
                    if not (text := node.data).isspace():
                        line.append(escape(text))
                    elif line:
                        line.append(" ")
                elif type(node) is not Element:
                    continue
                elif (tag := node.tag) in BLOCKS or (tag == "math" and node.attr("display") == "block"):
                    if line:
                        _end_paragraph(blocks, line)
                    if tag not in _WRITTEN or (depth > MAX_DEPTH and tag in _NESTING):
                        stack.append((iter(node), True))
                        break
                    blocks += self._block(node, tag, depth + 1)
                elif node not in self._holders:
                    line.append(self._spans.span(node, tag, 0))
                else:
                    # A link cannot be around blocks, so it goes on their heading.
                    if tag == "a" and (heading := next(node.iter_elements(HEADINGS), None)):
                        heading.wrap_children(Element("a", {"href": node.attr("href") or ""}))
                    stack.append((iter(node), False))
                    break
            else:
                if stack.pop()[1] and line:
                    _end_paragraph(blocks, line)
        return blocks

    def _line(self, element: Element, line_break: str = " ") -> str:
        return tidy(self._spans.inside(element, 0)).replace("\n", line_break)

    def _block(self, element: Element, tag: str, depth: int) -> list[str]:
        if tag in HEADINGS:
            if not (text := _CLOSES_HEADING.sub(r"\\\g<0>", self._line(element))):
                return []
            self._fragments.append(quote(element.attr(PLACE) or "", safe="/:?@!$&'*+,;="))
            return [f"{_HEADING_START}{'#' * int(tag[1])} {text}"]
        if tag == "math":
            return _formula(element)
        if tag == "pre":
            return _code(element)
        if tag in _LISTS:
            return self._list(element, depth)
        if tag == "table":
            return self._table(element, depth)
        if tag == "hr":
            return [_RULE]
        blocks = self._blocks(element, depth)
        return [_prefixed("\n\n".join(blocks), "> ", "> ")] if blocks else []

    def _list(self, element: Element, depth: int) -> list[str]:
        children = [each for each in element if isinstance(each, Element) or each.text.strip()]
        if not all(isinstance(each, Element) for each in children):
            return self._blocks(element, depth)
        items: list[list[str]] = []
        for child in children:
            assert isinstance(child, Element)
            blocks = self._blocks(child if child.tag == "li" else [child], depth)
            while blocks[:1] == [_RULE]:  # With its dash before it, it would be read as a rule in place of the item.
                del blocks[0]
            if child.tag in _LISTS and items:
                items[-1] += blocks
            elif blocks:
                items.append(blocks)
        lines = []
        for number, (text, *rest) in enumerate(items, _number(element, "start")):
            marker = f"{number}. " if element.tag == "ol" else "- "
            for block in rest:
                text += ("\n" if block.startswith(("- ", "1. ")) else "\n\n") + block
            lines.append(_prefixed(text, marker, " " * len(marker)) if "\n" in text else marker + text)
        return ["\n".join(lines)] if lines else []

    def _table(self, table: Element, depth: int) -> list[str]:
        groups = (table, *_children(table, "thead"), *_children(table, "tbody"), *_children(table, "tfoot"))
        lines = (row for group in groups for row in _children(group, "tr"))
        rows = [cells for row in lines if (cells := list(_children(row, "td", "th")))]
        has_head = bool(rows) and (any(_children(table, "thead")) or all(cell.tag == "th" for cell in rows[0]))
        holds_blocks = next(table.iter_elements((*HEADINGS, "table", "pre")), None) is not None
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
                if len(texts) < MAX_COLUMNS and (height := _number(cell, "rowspan")) > 1:
                    free |= dict.fromkeys(range(len(texts), len(texts) + width), number + height)
                texts += [self._line(cell, "<br>").replace("|", "\\|"), *[""] * (width - 1)]
            grid.append(texts)
        captions = [block for caption in _children(table, "caption") for block in self._blocks(caption, depth)]
        if not any(map(any, grid)):
            return captions
        # A row shorter than the head is filled up by whatever reads it.
        width = max(map(len, grid))
        grid[:1] = grid[0] + [""] * (width - len(grid[0])), ["---"] * width
        return [*captions, "\n".join(f"| {' | '.join(texts)} |" for texts in grid)]


def _end_paragraph(blocks: list[str], line: list[str]) -> None:
    if text := tidy("".join(line)):
        if "\n" in text or _STARTS_BLOCK.match(text):
            text = _STARTS_BLOCK.sub(r"\g<0>\\", text).replace("\n", "  \n")
        blocks.append(text)
    line.clear()


def _code(pre: Element) -> list[str]:
    text = re.sub(r"\r\n?", "\n", CONTROL.sub("", pre.text)).replace("\xa0", " ").lstrip("\n").rstrip()
    fence = backticks(text, 3)
    return [f"{fence}{pre.attr(code.LANGUAGE) or ''}\n{text}\n{fence}"] if text else []


def _formula(math: Element) -> list[str]:
    tex = tex_of(math)
    # An empty group means nothing to TeX, and keeps the line from starting another block.
    guard = "{}" if _STARTS_BLOCK.match(tex) or tex.startswith(("*", "_", "~")) else ""
    return [f"$$\n{guard}{tex}\n$$"] if tex else []
