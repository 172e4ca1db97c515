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
        if not isinstance(found, etree._Element):
            return str(found).strip()
        is_code = found.tag in ("script", "style") or not isinstance(found.tag, str)
        return ((found.text or "") if is_code else "".join(_TEXT(found))).strip()
