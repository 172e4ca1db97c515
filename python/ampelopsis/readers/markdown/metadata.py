"""What a page says of itself: its title, its author, when it was published, and whether to index it."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from turbohtml import Element, Namespace

from ampelopsis.readers import json_ld
from ampelopsis.readers.document import MAX_FIELD, Content
from ampelopsis.readers.markdown.inline import flowed
from ampelopsis.web.robots import TOKEN, directives

# Names of meta tags, the most trusted first.
_AUTHOR = ("author", "article:author", "citation_author", "dc.creator", "dcterms.creator")
_PUBLISHED = (
    *("article:published_time", "datepublished", "citation_publication_date", "citation_date", "dcterms.issued"),
    *("dc.date.issued", "dc.date", "pubdate", "date"),
)


def read_metadata(root: Element, content: Content) -> None:
    """Fills in what `content` still lacks. JSON-LD counts before meta tags."""
    metas: dict[str, str] = {}
    items: list[dict[str, Any]] = []
    for element in root.iter_elements(("title", "meta", "script")):
        if element.tag == "meta":
            name = (element.attr("name") or element.attr("property") or element.attr("itemprop") or "").strip().lower()
            metas.setdefault(name, value := element.attr("content") or "")
            if name in ("robots", TOKEN) and not element.closest("template"):
                content.noindex |= not {"noindex", "none"}.isdisjoint(directives(value))
        elif element.tag == "script":
            if json_ld.is_type(element.attr("type")):
                with suppress(RecursionError):
                    items += (item for value in json_ld.read(element.text).values for item in _items(value))
        elif content.title is None and element.namespace is Namespace.HTML and not element.closest("template"):
            content.title = _line(element.text)
    names = {item["@id"]: item["name"] for item in items if isinstance(item.get("@id"), str) and "name" in item}
    authors = [*(item.get("author") for item in items), *map(metas.get, _AUTHOR)]
    dates = [*(item.get("datePublished") for item in items), *map(metas.get, _PUBLISHED)]
    content.author = content.author or next(filter(None, (_names(each, names) for each in authors if each)), None)
    content.published_at = content.published_at or next(filter(None, map(_moment, dates)), None)


def _line(text: str) -> str | None:
    return " ".join(flowed(text[: 10 * MAX_FIELD]).split())[:MAX_FIELD].encode(errors="replace").decode() or None


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list) else [value]


def _items(value: Any) -> list[dict[str, Any]]:
    """The things that JSON-LD is about, and not those that they mention, such as comments."""
    found = []
    for item in _listed(value):
        if isinstance(item, dict) and item.get("@type") not in ("Comment", "Review", "Answer"):
            found += [item, *_items(item.get("@graph")), *_items(item.get("mainEntity"))]
    return found


def _names(authors: Any, by_id: dict[str, Any]) -> str | None:
    names = (
        each.get("name") or by_id.get(str(each.get("@id"))) if isinstance(each, dict) else each
        for each in _listed(authors)
    )
    return _line(", ".join(name for name in names if isinstance(name, str) and name.strip() and "://" not in name))


def _moment(value: Any) -> datetime | None:
    """A time with no zone is taken as UTC."""
    if isinstance(value, str):
        for parse in (datetime.fromisoformat, parsedate_to_datetime):
            with suppress(ValueError, OverflowError):
                moment = parse(value.strip().replace("/", "-"))
                if 1 < moment.year < 9999:  # Those two stand for "none".
                    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
