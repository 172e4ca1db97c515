"""A page's main content as Markdown: CommonMark, with GitHub's tables."""

import re

from lxml import etree
from w3lib.encoding import html_to_unicode

from ampelopsis.readers.html.attributes import limit_attributes
from ampelopsis.readers.markdown.content import Element, main_content, text_of
from ampelopsis.readers.markdown.inline import (
    BLOCKS,
    CONTROL,
    HEADINGS,
    MAX_DEPTH,
    SPANS,
    Spans,
    backticks,
    escape,
    tidy,
)
from ampelopsis.web.urls import normalize

MAX_COLUMNS = 100
# The tree would end at these, and a browser reads on.
_EARLY_END = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_STARTS_BLOCK = re.compile(r"^(?:(?=#{1,6}(?: |$)|>|[+-](?: |$)|[-=][-= ]*$)|\d{1,9}(?=[.)](?: |$)))", re.MULTILINE)
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight(?:-source)?)-(?!default|none)([\w+#-]+)")
_STRUCTURE = (*HEADINGS, "pre", "table", "ul", "ol", "dl", "blockquote")


def convert(url: str, content_type: str | None, body: bytes) -> tuple[str | None, str]:
    """The title and the Markdown."""
    encoding, markup = html_to_unicode(content_type, body, url=url)
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    source = limit_attributes(_EARLY_END.sub("", markup).encode(errors="replace"))
    root: Element | None = etree.fromstring(source or b" ", parser)
    if root is None:
        return None, ""
    title = " ".join(root.xpath("string((//title[not(ancestor::svg)])[1])").split())
    base = normalize(root.xpath("string((//base/@href)[1])"), url, encoding) or url
    blocks = _Blocks(Spans(base, encoding)).inside(main_content(root), 0)
    return title or None, "\n\n".join(blocks)


def _number(element: Element, attribute: str) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() and len(value) < 9 else 1


def _prefixed(text: str, first: str, rest: str) -> str:
    head, *lines = text.split("\n")
    return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in lines)])


class _Blocks:
    def __init__(self, spans: Spans) -> None:
        self._spans = spans

    def inside(self, element: Element, depth: int) -> list[str]:
        blocks: list[str] = []
        line: list[str] = []

        def end_paragraph() -> None:
            if text := tidy("".join(line)):
                blocks.append(_STARTS_BLOCK.sub(r"\g<0>\\", text).replace("\n", "  \n"))
            line.clear()

        def walk(parent: Element, depth: int) -> None:
            if depth > MAX_DEPTH:
                line.append(escape(text_of(parent)))
                return
            line.append(escape(parent.text))
            for child in parent:
                if child.tag in BLOCKS:
                    end_paragraph()
                    blocks.extend(self._block(child, depth + 1))
                elif child.tag in SPANS and not (len(child) and next(child.iter(_STRUCTURE), None) is not None):
                    line.append(self._spans.span(child, depth + 1))
                else:
                    walk(child, depth + 1)
                line.append(escape(child.tail))

        walk(element, depth)
        end_paragraph()
        return blocks

    def _line(self, element: Element, depth: int, line_break: str = " ") -> str:
        return tidy(self._spans.inside(element, depth)).replace("\n", line_break)

    def _block(self, element: Element, depth: int) -> list[str]:
        tag = str(element.tag)
        if depth > MAX_DEPTH:
            return self.inside(element, depth)
        if tag in HEADINGS:
            text = self._line(element, depth)
            return [f"{'#' * int(tag[1])} {text}"] if text else []
        if tag == "pre":
            return _code(element)
        if tag in ("ul", "ol", "menu"):
            return self._list(element, depth)
        if tag == "table":
            return self._table(element, depth)
        blocks = self.inside(element, depth)
        if tag == "blockquote" and blocks:
            return [_prefixed("\n\n".join(blocks), "> ", "> ")]
        return ["---"] if tag == "hr" else blocks

    def _list(self, element: Element, depth: int) -> list[str]:
        if (element.text or "").strip() or any((child.tail or "").strip() for child in element):
            return self.inside(element, depth)
        items: list[list[str]] = []
        for child in element:
            blocks = self._block(child, depth + 1) if child.tag in BLOCKS else self.inside(child, depth + 1)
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
        rows = [cells for row in table.xpath("tr | */tr") if (cells := row.xpath("td | th"))]
        has_head = bool(rows) and all(cell.tag == "th" or table.find("thead") is not None for cell in rows[0])
        holds_blocks = next(table.iterdescendants(*HEADINGS, "table", "pre"), None) is not None
        # One that only lays the page out is read cell by cell.
        if not has_head and (holds_blocks or table.get("role") == "presentation" or max(map(len, rows), default=0) < 2):
            return self.inside(table, depth)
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
        captions = [block for caption in table.iterchildren("caption") for block in self.inside(caption, depth + 1)]
        return [*captions, "\n".join(f"| {' | '.join(texts)} |" for texts in grid)]


def _code(element: Element) -> list[str]:
    for line_break in element.iter("br"):
        line_break.text = "\n"
    code = re.sub(r"\r\n?", "\n", CONTROL.sub("", text_of(element))).lstrip("\n").rstrip()
    near = [element, *element[:1], *element.xpath("ancestor::*[position() < 3]")]
    language = _LANGUAGE.search(" ".join(each.get("class", "") for each in near))
    fence = backticks(code, 3)
    return [f"{fence}{language[1] if language else ''}\n{code}\n{fence}"] if code else []
