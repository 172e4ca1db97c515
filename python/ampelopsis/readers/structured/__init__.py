"""The built-in extractors, which read the data that a page publishes. Each is a module, and a line in BUILT_IN."""

from collections.abc import Callable, Iterator
from typing import Any

from ampelopsis.readers.fields import Field
from ampelopsis.readers.page import Page
from ampelopsis.readers.structured import jsonld, microdata, offers, opengraph, tables

BUILT_IN: dict[str, Callable[[Page], Iterator[Any]]] = {
    "jsonld": jsonld.records,
    "microdata": microdata.records,
    "offers": offers.records,
    "opengraph": opengraph.records,
    "tables": tables.records,
}
# For those whose records all have the same fields.
BUILT_IN_FIELDS = {
    "offers": (Field("name"), Field("sku"), Field("price", "number"), Field("currency"), Field("availability")),
}
