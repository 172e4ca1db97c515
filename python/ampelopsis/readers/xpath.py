"""XPath on lxml's tree. Importing this loads lxml."""

from typing import Any

from lxml import etree

_TEXT = etree.XPath("descendant-or-self::text()[not(parent::script or parent::style)]", smart_strings=False)


class XPathQuery:
    def __init__(self, expression: str) -> None:
        """Raises ValueError if it is not valid."""
        try:
            self._path = etree.XPath(expression, smart_strings=False)
            self._path(etree.Element("html"))
        except etree.XPathError as error:
            raise ValueError(str(error)) from None

    def matches(self, row: etree._Element) -> list[Any]:
        found = self._path(row)
        return found if isinstance(found, list) else [found]

    def value(self, found: Any) -> str:
        return text_of(found) if isinstance(found, etree._Element) else str(found).strip()


def text_of(element: etree._Element) -> str:
    is_code = element.tag in ("script", "style") or not isinstance(element.tag, str)
    return ((element.text or "") if is_code else "".join(_TEXT(element))).strip()
