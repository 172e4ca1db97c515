"""Extraction with no code: the [extract:NAME] sections."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ampelopsis.readers import selectors
from ampelopsis.readers.page import Page
from ampelopsis.readers.structured import BUILT_IN
from ampelopsis.text.quotes import unquoted


def _compiled(key: str, text: str) -> selectors.Selector:
    try:
        return selectors.Selector(text)
    except ValueError as error:
        raise ValueError(f"{key} is {error}") from None


class Extractor:
    def __init__(self, name: str, section: Mapping[str, str]) -> None:
        """Raises ValueError, naming the key that is wrong."""
        self.name = name
        given = {
            key.lower() if key.lower() in ("match", "each", "@key") else key: text for key, text in section.items()
        }
        self._match = re.compile(unquoted(given.pop("match", "")), re.IGNORECASE)
        each = given.pop("each", None)
        key = given.pop("@key", None)
        self._each = _compiled("each", each) if each else None
        self._fields = [
            (key.removesuffix("[]").rstrip(), key.endswith("[]"), _compiled(key, text)) for key, text in given.items()
        ]
        self.fields = [name for name, _, _ in self._fields]
        if len(set(self.fields)) < len(self.fields):
            raise ValueError("two fields have one name")
        if not self.fields and name not in BUILT_IN:
            raise ValueError(f"it has no field: add a line such as title = h1 (only {', '.join(BUILT_IN)} need none)")
        # The fields that tell a record from the others over time. With none, its page and position do.
        self.key = () if key is None else self._key_fields(key)

    def _key_fields(self, text: str) -> tuple[str, ...]:
        names = tuple(name.strip() for name in text.split(","))
        if not all(names) or len(set(names)) < len(names):
            raise ValueError("@key must name each of its fields once, as in @key = sku, size")
        # What fields a built-in extractor gives depends on the page.
        if self.fields and (unknown := [name for name in names if name not in self.fields]):
            raise ValueError(f"@key names {unknown[0]}, which is none of its fields ({', '.join(self.fields)})")
        return names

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
