"""The extractor `opengraph`."""

from collections.abc import Iterator

from ampelopsis.readers.page import Page
from ampelopsis.readers.structured.elements import elements

_OPEN_GRAPH = ("og:", "article:", "book:", "profile:", "product:", "music:", "video:")


def records(page: Page) -> Iterator[dict[str, str]]:
    """One record, with the first value of each property."""
    record: dict[str, str] = {}
    for get, _ in elements(page, "meta"):
        name = (get("property") or get("name") or "").strip().lower()
        if name.startswith(_OPEN_GRAPH) and (content := get("content")) is not None:
            record.setdefault(name, content.strip())
    if record:
        yield record
