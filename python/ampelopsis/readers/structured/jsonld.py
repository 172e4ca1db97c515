"""The extractor `jsonld`."""

from collections.abc import Iterator
from typing import Any

from ampelopsis.readers import json_ld
from ampelopsis.readers.document import PartlyReadError
from ampelopsis.readers.page import Page
from ampelopsis.readers.structured.elements import elements


def records(page: Page) -> Iterator[dict[str, Any]]:
    """A record for each top-level object, or for each in its @graph."""
    fault = None
    for text in scripts(page):
        script = json_ld.read(text)
        fault = fault or script.fault
        yield from nodes(script)
    if fault:
        raise unreadable(fault)


def scripts(page: Page) -> Iterator[str]:
    return (script.text or "" for get, script in elements(page, "script") if json_ld.is_type(get("type")))


def nodes(script: json_ld.Script) -> Iterator[dict[str, Any]]:
    pending = script.values[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict) and isinstance(value.get("@graph"), list):
            pending += reversed(value["@graph"])
        elif isinstance(value, dict):
            yield value


def unreadable(fault: json_ld.Fault) -> PartlyReadError:
    return PartlyReadError(f"a JSON-LD script cannot be read: {fault.problem}, near {' '.join(fault.around.split())!r}")
