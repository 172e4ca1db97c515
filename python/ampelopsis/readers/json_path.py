"""JSONPath (RFC 9535) selectors, and the data of a JSON response. Importing this loads python-jsonpath."""

import json
import re
from typing import Any

import jsonpath

from ampelopsis.readers.document import PartlyReadError
from ampelopsis.readers.page import Page

_RFC_9535 = jsonpath.JSONPathEnvironment(strict=True)
_STARTS_AS_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")


class JsonPath:
    def __init__(self, text: str) -> None:
        """Raises ValueError, with a message that starts "not valid"."""
        self._is_row = text == "$"
        try:
            self._path = _RFC_9535.compile(text)
        except jsonpath.JSONPathError as error:
            hint = "; write a name with other signs than letters, digits and _ as $['a-b']" * ("-" in text)
            raise ValueError(f"not valid JSONPath ({error.message}){hint}") from None

    def matches(self, row: Any) -> list[Any]:
        """`$` is the row."""
        if isinstance(row, str):  # The library would parse it as JSON.
            return [row] * self._is_row
        return self._path.findall(row)

    def items(self, row: Any) -> list[Any]:
        """As `matches`, but a path that names one array gives what is in it: $.tags is as good as $.tags[*]."""
        found = self.matches(row)
        is_named = isinstance(self._path, jsonpath.JSONPath) and self._path.singular_query()
        if is_named and found and (found[0] is None or isinstance(found[0], list)):
            return found[0] or []
        return found


def roots(page: Page) -> list[Any]:
    """A response's data, or nothing if it is not JSON. Raises PartlyReadError if only its type says that it is.

    Many servers send JSON as HTML or as plain text.
    """
    is_declared = page.content_type.endswith("json")
    if not (page.body.strip() if is_declared else _STARTS_AS_JSON.match(page.body)):
        return []
    has_charset = "charset" in page.headers.get("content-type", "").lower()
    try:
        return [json.loads(page.source if has_charset else page.body, strict=False)]
    except (ValueError, RecursionError) as error:
        if is_declared:
            raise PartlyReadError(f"the response is not valid JSON ({error})") from None
        return []
