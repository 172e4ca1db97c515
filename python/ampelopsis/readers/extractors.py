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
