"""The setting ignore_changes: what a page says without its clocks and counters."""

from copy import deepcopy
from functools import cache

from lxml import etree

from ampelopsis import readers
from ampelopsis.readers.document import Document
from ampelopsis.readers.page import Page
from ampelopsis.readers.selectors import Selector

_selector = cache(Selector)


def read_without(page: Page, selectors: str) -> Document:
    """Reads an HTML page as if it lacked the elements that these selectors, one to a line, match."""
    root = deepcopy(page.html)
    for element in [found for line in selectors.splitlines() for found in _selector(line).rows(root)]:
        if not isinstance(element, etree._Element):
            continue
        if element is root:
            root.clear()
        elif element.getparent() is not None:
            element.drop_tree()  # type: ignore[attr-defined]
    body = etree.tostring(root, method="html", encoding="utf-8")
    return readers.read("text/html", page.url, {"content-type": "text/html; charset=utf-8"}, body)
