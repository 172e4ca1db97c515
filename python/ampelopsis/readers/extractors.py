"""Extraction with no code: the [extract:NAME] sections."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from ampelopsis.readers import field_types, selectors
from ampelopsis.readers.document import Document, PartlyReadError
from ampelopsis.readers.field_types import NEED_LXML, PageContext
from ampelopsis.readers.fields import Field, TypedRecord, field_of
from ampelopsis.readers.page import Page
from ampelopsis.readers.selectors import Selector
from ampelopsis.readers.structured import BUILT_IN, BUILT_IN_FIELDS
from ampelopsis.text.quotes import unquoted
from ampelopsis.web.http import HTML
from ampelopsis.web.urls import without_post

if TYPE_CHECKING:
    from ampelopsis.readers.json_path import JsonPath

KEYWORDS = ("match", "each", "@key", "@follow")
# What tells a URL from a cursor, an id or a page's number: its start, a query, an extension, or a path in lower case.
_URL_IN_JSON = re.compile(
    r"^(?i:https?:)|^\.{0,2}/|\?|\.(?i:json|x?html?|xml|php|aspx?|jsp)$|^[a-z\d_.-]+/[a-z\d_./-]*$"
)


def reads_json(sections: Mapping[str, Mapping[str, str]] | None) -> bool:
    """Whether any of these extractors has JSONPath selectors."""
    keys = (item for section in (sections or {}).values() for item in section.items())
    return any(text.startswith("$") and key.lower() not in ("match", "@key") for key, text in keys)


class Extractor:
    def __init__(self, name: str, section: Mapping[str, str]) -> None:
        """Raises ValueError, naming the key that is wrong."""
        self.name = name
        self._is_json = reads_json({name: section})
        given = {key.lower() if key.lower() in KEYWORDS else key: text for key, text in section.items()}
        self._match = re.compile(unquoted(given.pop("match", "")), re.IGNORECASE)
        each, key, follow = given.pop("each", None), given.pop("@key", None), given.pop("@follow", None)
        self._each = self._compiled("each", each) if each else None
        self._follow = None if follow is None else self._compiled("@follow", follow)
        self._selectors = [(field_of(key), self._compiled(key, text)) for key, text in given.items()]
        self.fields = [field.name for field, _ in self._selectors]
        # The fields of every record, with their types. Most built-in extractors have no fixed ones.
        self.columns: Sequence[Field] = [field for field, _ in self._selectors] or BUILT_IN_FIELDS.get(name, ())
        if len(set(self.fields)) < len(self.fields):
            raise ValueError("two fields have one name")
        self.gives_records = bool(self.fields) or name in BUILT_IN
        if not self.gives_records and not self._follow:
            raise ValueError(f"it has no field: add a line such as title = h1 (only {', '.join(BUILT_IN)} need none)")
        if self._each and self._follow and not self.fields:
            raise ValueError("each is for fields, and @follow looks in the whole page: join their two selectors")
        if key is not None:
            self._check_key(key)

    def _compiled(self, key: str, text: str) -> "Selector | JsonPath":
        try:
            if not self._is_json:
                return Selector(text)
            if not text.startswith("$"):
                raise ValueError("not JSONPath, as another selector here is: one section reads HTML or JSON, not both")
            from ampelopsis.readers.json_path import JsonPath

            return JsonPath(text)
        except ValueError as error:
            raise ValueError(f"{key} is {error}") from None

    def _check_key(self, text: str) -> None:
        """The database applies it, in amp_key_fields."""
        names = tuple(name.strip() for name in text.split(","))
        if not all(names) or len(set(names)) < len(names):
            raise ValueError("@key must name each of its fields once, as in @key = sku, size")
        # What fields a built-in extractor gives depends on the page.
        if self.fields and (unknown := [name for name in names if name not in self.fields]):
            raise ValueError(f"@key names {unknown[0]}, which is none of its fields ({', '.join(self.fields)})")

    def applies_to(self, url: str) -> bool:
        return bool(self._match.search(without_post(url)))

    def records(self, page: Page, document: Document | None = None) -> Iterator[Any]:
        """A row in which no field matches gives no record. URLs resolve by the base of `document`, if it is given."""
        if not self.applies_to(page.url):
            return
        if self.fields and self._is_json:
            yield from self._json_records(page, _context(page, document))
        elif self.fields and page.content_type in HTML:
            yield from self._html_records(page, _context(page, document))
        elif self.name in BUILT_IN and page.content_type in HTML:
            yield from BUILT_IN[self.name](page)

    def links(self, page: Page, document: Document | None = None) -> Iterator[str]:
        """The absolute URLs that @follow selects. Raises PartlyReadError for a value in JSON that is no URL."""
        follow, context = self._follow, _context(page, document)
        if follow is None or not self.applies_to(page.url):
            return
        if not isinstance(follow, Selector):
            from ampelopsis.readers.json_path import roots

            found = [each for root in roots(page) for each in follow.items(root) if each]
            yield from _urls([each for each in found if _is_url(each)], context)
            if odd := [each for each in found if not _is_url(each)]:
                hint = "To make a URL of a cursor, an id or a page's number, write a parser"
                raise PartlyReadError(f"@follow must select URLs, not {odd[0]!r:.100}. {hint}")
        elif page.content_type in HTML:
            yield from selectors.apply(page, None, [(follow, True)], lambda root: _urls(follow.matches(root), context))

    def _json_records(self, page: Page, context: PageContext) -> Iterator[TypedRecord]:
        from ampelopsis.readers.json_path import roots

        each, paths = cast("JsonPath | None", self._each), cast("list[tuple[Field, JsonPath]]", self._selectors)
        for root in roots(page):
            for row in each.items(root) if each else [root]:
                record = TypedRecord()
                for field, path in paths:
                    record.add(field, path.items(row) if field.many else path.matches(row)[:1], context)
                if not record.is_empty:
                    yield record

    def _html_records(self, page: Page, context: PageContext) -> Iterator[TypedRecord]:
        each, fields = cast("Selector | None", self._each), cast("list[tuple[Field, Selector]]", self._selectors)

        def read(root: Any) -> Iterator[TypedRecord]:
            for row in each.rows(root) if each else [root]:
                if not hasattr(row, "tag"):
                    raise ValueError(f"[extract:{self.name}]: each must select elements")
                record = TypedRecord()
                for field, selector in fields:
                    find = selector.values if field.type == "text" else selector.matches
                    record.add(field, find(row, field.many), context)
                if not record.is_empty:
                    yield record

        if any(field.type in NEED_LXML for field in self.columns):
            return read(page.html)
        return selectors.apply(page, each, [(selector, field.many) for field, selector in fields], read)


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and bool(_URL_IN_JSON.search(value.strip()))


def _urls(found: list[Any], context: PageContext) -> Iterator[str]:
    for match in found:
        with suppress(ValueError):  # As among any page's links, javascript: and the like lead nowhere.
            if url := field_types.url(match, context):
                yield url


def _context(page: Page, document: Document | None) -> PageContext:
    lang = page.lang or page.headers.get("content-language")
    return PageContext(lang, document.base, document.encoding) if document else PageContext(lang, page.url, "utf-8")
