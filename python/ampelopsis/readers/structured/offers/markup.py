"""Microdata and RDFa as `offers` reads them: without the prices that are struck out."""

import re
from itertools import chain, takewhile
from typing import TYPE_CHECKING

from ampelopsis.readers.structured.microdata import ItemReader
from ampelopsis.readers.structured.offers.values import ShownText, term

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_STRUCK = re.compile(
    r"line-?through|strike|(?<![a-z])(?:old|was)[-_]*price|price[-_]*(?:old|was)(?![a-z])", re.IGNORECASE
)
# A shop may give such a class to its only price too.
_FORMER = re.compile(r"(?<![a-z])(?:old|was|regular|list|original|compare|before|msrp|rrp)(?![a-z])", re.IGNORECASE)


class Microdata(ItemReader):
    def _is_top_level(self, item: "HtmlElement") -> bool:
        """Shops also write itemprop=offers where there is no item for it to belong to."""
        return super()._is_top_level(item) or not any(map(self._is_item, item.iterancestors()))

    def _is_left_out(self, element: "HtmlElement") -> bool:
        looks = f"{element.get('class', '')} {element.get('style', '')}"
        return element.tag in ("del", "s", "strike") or bool(_STRUCK.search(looks))

    def _properties(self, item: "HtmlElement") -> "list[HtmlElement]":
        found = [each for each in super()._properties(item) if not self._is_struck_price(each, item)]
        return sorted(found, key=lambda each: self._is_price(each) and bool(_FORMER.search(each.get("class", ""))))

    def _is_price(self, element: "HtmlElement") -> bool:
        return not {"price", "pricespecification"}.isdisjoint(map(term, element.get(self.PROPERTY, "").split()))

    def _is_struck_price(self, element: "HtmlElement", item: "HtmlElement") -> bool:
        if not self._is_price(element):
            return False
        around = list(chain([element], takewhile(lambda each: each is not item, element.iterancestors())))
        self._budget.spend(len(around))
        return any(map(self._is_left_out, around))

    def _value(self, element: "HtmlElement") -> str:
        """Shops put a name or a price on a link, and mean its text."""
        names = set(map(term, element.get(self.PROPERTY, "").split()))
        if element.tag == "a" and element.get("content") is None and names & {"name", "price", "sku"}:
            return self._text(element)
        return super()._value(element)

    def _text(self, element: "HtmlElement") -> str:
        return ShownText(super()._text(element))

    def _is_number(self, element: "HtmlElement") -> bool:
        return element.get(self.PROPERTY, "").strip().lower().endswith("price") or self._is_price(element)


class Rdfa(Microdata):
    """RDFa Lite, which is microdata by other names."""

    SCOPE, TYPE, ID, PROPERTY = "typeof", "typeof", "resource", "property"
