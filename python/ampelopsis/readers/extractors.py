"""Extraction with no code: the [extract:NAME] sections."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ampelopsis.readers import selectors
from ampelopsis.readers.page import Page
from ampelopsis.text.quotes import unquoted

_OPEN_GRAPH = ("og:", "article:", "book:", "profile:", "product:", "music:", "video:")


def _compiled(key: str, text: str) -> selectors.Selector:
    try:
        return selectors.Selector(text)
    except ValueError as error:
        raise ValueError(f"{key} is {error}") from None


def _elements(page: Page, tag: str) -> Iterator[tuple[Callable[[str], str | None], Any]]:
    """Each element of this name, after the function that reads its attributes."""
    if page._tree:
        return ((each.attr, each) for each in page._tree.root.iter_elements(tag))
    return ((each.get, each) for each in page.html.iter(tag))


def jsonld(page: Page) -> Iterator[Any]:
    """A record for each top-level object, or for each in its @graph."""
    for get, script in _elements(page, "script"):
        if (get("type") or "").partition(";")[0].strip().lower() != "application/ld+json":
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
    for get, _ in _elements(page, "meta"):
        name = (get("property") or get("name") or "").strip().lower()
        if name.startswith(_OPEN_GRAPH) and (content := get("content")) is not None:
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
        fields = [(selector, many) for _, many, selector in self._fields]
        yield from selectors.apply(page, self._each, fields, self._read)

    def _read(self, root: Any) -> Iterator[dict[str, Any]]:
        for row in self._each.rows(root) if self._each else [root]:
            if not hasattr(row, "tag"):
                raise ValueError(f"[extract:{self.name}]: each must select elements")
            record: dict[str, Any] = {}
            for name, many, selector in self._fields:
                found = selector.values(row, many)
                record[name] = found if many else found[0] if found else None
            if any(value not in (None, []) for value in record.values()):
                yield record
