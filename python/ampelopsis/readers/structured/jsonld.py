"""JSON-LD."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ampelopsis.readers.page import Page
from ampelopsis.readers.structured.elements import elements


def records(page: Page) -> Iterator[Any]:
    """A record for each top-level object, or for each in its @graph."""
    for get, script in elements(page, "script"):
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
