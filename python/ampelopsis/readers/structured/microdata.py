"""The extractor `microdata`. An item has the shape of JSON-LD, so that one query, and `offers`, can read both."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from ampelopsis.readers.document import PartlyReadError
from ampelopsis.readers.page import Page
from ampelopsis.readers.structured.elements import descendants, text_of
from ampelopsis.readers.structured.limits import Budget

if TYPE_CHECKING:
    from lxml.html import HtmlElement

MAX_DEPTH = 50

_ITEMSCOPE = re.compile("itemscope", re.IGNORECASE)
_URL_ATTRIBUTES = {
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    **dict.fromkeys(("a", "area", "link"), "href"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "time": "datetime"}


def records(page: Page) -> Iterator[dict[str, Any]]:
    """A record for each top-level item."""
    if _ITEMSCOPE.search(page.source):
        yield from ItemReader(page).items()


class ItemReader:
    """Follows the HTML standard, but takes `content` from any element, as search engines do."""

    # The attributes that start an item, and that give its types, its id and a property's names.
    SCOPE, TYPE, ID, PROPERTY = "itemscope", "itemtype", "itemid", "itemprop"

    def __init__(self, page: Page) -> None:
        self._url, self._root = page.url, page.html
        self._budget = Budget("its items", "elements")
        self._is_cut = False

    def items(self) -> Iterator[dict[str, Any]]:
        for element in self._root.xpath(f"//*[@{self.SCOPE}][not(ancestor::template)]"):
            if self._is_top_level(element):
                yield self._item(element, ())
        if self._is_cut:
            raise PartlyReadError(f"its items are nested more than {MAX_DEPTH} deep")

    def _is_top_level(self, item: "HtmlElement") -> bool:
        return not item.get(self.PROPERTY, "").strip()

    def _is_item(self, element: "HtmlElement") -> bool:
        return element.get(self.SCOPE) is not None

    def _is_left_out(self, element: "HtmlElement") -> bool:
        """Whether an element adds nothing to the text around it."""
        return False

    def _is_number(self, element: "HtmlElement") -> bool:
        """Whether a property's text is to be read as a number."""
        return False

    def _item(self, element: "HtmlElement", around: "tuple[HtmlElement, ...]") -> dict[str, Any]:
        """`around` are the items that it is within. One of those as a value would be a cycle, and is left out."""
        values: dict[str, list[Any]] = {}
        around += (element,)
        for each in self._properties(element):
            if each in around:
                continue
            if self._is_item(each) and len(around) >= MAX_DEPTH:
                self._is_cut = True
                continue
            for name in dict.fromkeys(each.get(self.PROPERTY, "").split()):
                value = self._item(each, around) if self._is_item(each) else self._value(each)
                self._budget.spend(characters=len(name) + len(value))
                values.setdefault(name, []).append(value)
        types, identifier = element.get(self.TYPE, "").split(), element.get(self.ID, "").strip()
        self._budget.spend(characters=sum(map(len, types)) + len(identifier))
        own = {"@type": types, "@id": [self._absolute(identifier)] if identifier else []}
        return {name: found[0] if len(found) == 1 else found for name, found in (own | values).items() if found}

    def _properties(self, item: "HtmlElement") -> "list[HtmlElement]":
        """The elements that give an item's properties, each once and in the page's order."""
        found = list(descendants(item, self._is_item))
        self._budget.spend(len(found))
        for name in (references := item.get("itemref", "").split()):
            self._budget.spend()
            if (target := self._by_id.get(name)) is not None:
                within = [] if self._is_item(target) else list(descendants(target, self._is_item))
                self._budget.spend(len(within))
                found += [target, *within]
        found = [each for each in found if each.get(self.PROPERTY, "").strip()]
        return sorted(set(found), key=self._positions.__getitem__) if references else found

    def _value(self, element: "HtmlElement") -> str:
        for name in "content", _VALUE_ATTRIBUTES.get(str(element.tag)):
            if name and (value := element.get(name)) is not None:
                return str(value).strip()
        if name := _URL_ATTRIBUTES.get(str(element.tag)):
            return "" if (address := element.get(name)) is None else self._absolute(address.strip())
        return self._text(element)

    def _text(self, element: "HtmlElement") -> str:
        text, count = text_of(element, self._is_left_out, self._is_number(element))
        self._budget.spend(count)
        return text

    def _absolute(self, address: str) -> str:
        return _joined(self._base, address)

    @cached_property
    def _base(self) -> str:
        return _joined(self._url, self._root.xpath("string(//base/@href)").strip()) or self._url

    @cached_property
    def _by_id(self) -> "dict[str, HtmlElement]":
        return {each.get("id"): each for each in reversed(self._root.xpath("//*[@id][not(ancestor::template)]"))}

    @cached_property
    def _positions(self) -> "dict[HtmlElement, int]":
        return {element: position for position, element in enumerate(self._root.iter())}


def _joined(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address)
    return ""
