"""Values as CSV cells and as JSON, for exports and for the `sql` command alike."""

import json
import math
import re
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

from ampelopsis.db.query import Column

_UNSEEN = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def csv_cell(text: str | None, is_number: bool) -> str | None:
    """Makes text safe as a CSV cell, with an apostrophe before what a spreadsheet would take for a formula."""
    if text and not is_number and (text[0] in "\t\r" or text.lstrip()[:1] in ("=", "+", "-", "@")):
        return "'" + text
    return text


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return "\\x" + value.hex() if isinstance(value, bytes) else value


def to_json(value: Any) -> str:
    """A value as one line of JSON, with control and text-direction characters escaped."""
    text = json.dumps(_plain(value), ensure_ascii=False, default=str)
    return _UNSEEN.sub(lambda char: f"\\u{ord(char[0]):04x}", text)


def as_text(value: Any) -> str | None:
    """A Python value as the text of a cell."""
    if value is None or isinstance(value, str):
        return value
    return to_json(value) if isinstance(value, bool | list | tuple | dict) else str(value)


def distinct_names(columns: Sequence[Column]) -> list[str]:
    """The columns' names, with a number added to each repeated one."""
    names: list[str] = []
    for column in columns:
        candidates = chain([column.name], (f"{column.name}_{n}" for n in range(2, len(columns) + 2)))
        names.append(next(name for name in candidates if name not in names))
    return names
