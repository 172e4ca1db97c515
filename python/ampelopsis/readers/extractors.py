"""Extraction with no code: the [extract:NAME] sections."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cssselect
from lxml import etree

from ampelopsis.readers.page import Page
from ampelopsis.text.quotes import unquoted

_TEXT = etree.XPath("descendant-or-self::text()[not(parent::script or parent::style)]", smart_strings=False)
_OPEN_GRAPH = ("og:", "article:", "book:", "profile:", "product:", "music:", "video:")


def _css(selector: cssselect.Selector) -> str:
    path, pseudo = cssselect.HTMLTranslator().selector_to_xpath(selector), selector.pseudo_element
    if isinstance(pseudo, cssselect.FunctionalPseudoElement) and pseudo.name == "attr" and len(pseudo.arguments) == 1:
        return f"{path}/@*[name() = {cssselect.HTMLTranslator.xpath_literal(str(pseudo.arguments[0].value).lower())}]"
    if pseudo not in (None, "text"):
        raise cssselect.SelectorSyntaxError("the pseudo-elements are ::attr(name) and ::text")
    return path


def _compiled(key: str, selector: str) -> etree.XPath:
    is_xpath = selector.startswith(("/", "./", "../", "(")) or selector == "."
    try:
        if not is_xpath:
            # A bare ::attr(x) is the row's own.
            parsed = cssselect.parse(selector)
            selector = " | ".join(map(_css, parsed)).replace("descendant-or-self::*/@", "@", selector.startswith("::"))
        path = etree.XPath(selector, smart_strings=False)
        path(etree.Element("html"))
    except (cssselect.SelectorError, etree.XPathError) as error:
        hint = "" if is_xpath else "; XPath must start with / or ./"
        raise ValueError(f"{key} is not valid {'XPath' if is_xpath else 'CSS'} ({error}){hint}") from None
    return path


def _text(found: Any) -> str:
    if not isinstance(found, etree._Element):
        return str(found).strip()
    is_code = found.tag in ("script", "style") or not isinstance(found.tag, str)
    return ((found.text or "") if is_code else "".join(_TEXT(found))).strip()


def _matches(path: etree.XPath, row: etree._Element) -> list[Any]:
    found = path(row)
    return found if isinstance(found, list) else [found]


def jsonld(page: Page) -> Iterator[Any]:
    """A record for each top-level object, or for each in its @graph."""
    for script in page.html.iter("script"):
        if script.get("type", "").partition(";")[0].strip().lower() != "application/ld+json":
            continue
        text = re.sub(r"^[\s/*]*(<!--|<!\[CDATA\[)[\s/*]*|[\s/*;]*(-->|\]\]>)?[\s/*]*$", "", script.text or "")
        try:
            data = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            continue
        for each in data if isinstance(data, list) else [data]:
            graph = each.get("@graph") if isinstance(each, dict) else None
            yield from (node for node in (graph if isinstance(graph, list) else [each]) if isinstance(node, dict))


def opengraph(page: Page) -> Iterator[dict[str, str]]:
    """One record, with the first value of each property."""
    record: dict[str, str] = {}
    for meta in page.html.iter("meta"):
        name = (meta.get("property") or meta.get("name") or "").strip().lower()
        if name.startswith(_OPEN_GRAPH) and (content := meta.get("content")) is not None:
            record.setdefault(name, content.strip())
    if record:
        yield record


BUILT_IN: dict[str, Callable[[Page], Iterator[Any]]] = {"jsonld": jsonld, "opengraph": opengraph}


class Extractor:
    def __init__(self, name: str, section: Mapping[str, str]) -> None:
        """Raises ValueError, naming the key that is wrong."""
        self.name = name
        given = {key.lower() if key.lower() in ("match", "each") else key: text for key, text in section.items()}
        self._match = re.compile(unquoted(given.pop("match", "")), re.IGNORECASE)
        each = given.pop("each", None)
        self._each = _compiled("each", each) if each else None
        self._fields = [
            (key.removesuffix("[]").rstrip(), key.endswith("[]"), _compiled(key, text)) for key, text in given.items()
        ]
        self.fields = [name for name, _, _ in self._fields]
        if len(set(self.fields)) < len(self.fields):
            raise ValueError("two fields have one name")
        if not self.fields and name not in BUILT_IN:
            raise ValueError(
                f"it has no field: add a line such as title = h1 (only {' and '.join(BUILT_IN)} need none)"
            )

    def records(self, page: Page) -> Iterator[Any]:
        """A row in which no field matches gives no record."""
        if not self._match.search(page.url):
            return
        if not self._fields:
            yield from BUILT_IN[self.name](page)
            return
        for row in _matches(self._each, page.html) if self._each else [page.html]:
            if not isinstance(row, etree._Element):
                raise ValueError(f"[extract:{self.name}]: each must select elements")
            record: dict[str, Any] = {}
            for name, many, path in self._fields:
                found = _matches(path, row)
                record[name] = list(map(_text, found)) if many else _text(found[0]) if found else None
            if any(value not in (None, []) for value in record.values()):
                yield record
