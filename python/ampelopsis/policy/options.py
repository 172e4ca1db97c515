"""The options that travel with one URL, alike for a seed and a link. amp_apply_options gives them effect."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

from ampelopsis.model import Link
from ampelopsis.text import times

MAX_JSON = 10_000_000


def _whole(low: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        if not isinstance(value, int) or not low <= value <= 2_000_000_000:
            raise ValueError(f"a whole number from {low:,} to 2,000,000,000")
        return value

    return read


def _name(value: Any) -> str:
    name = getattr(value, "__name__", value)
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError("the name of a function in the parser's file")
    return name


def _ahead(value: Any) -> str:
    return times.moment(value, ahead=True).isoformat()


_READERS: dict[str, Callable[[Any], Any]] = {
    "priority": _whole(-2_000_000_000),
    "now": bool,
    "not_before": _ahead,
    "deadline": _ahead,
    "expires": times.period,
    "refresh": bool,
    "max_fetches": _whole(1),
    "meta": lambda value: value,
    "parser": _name,
}
NAMES = tuple(_READERS)


def encode(given: Mapping[str, Any], post: str | None = None) -> str | None:
    """JSON for the database, or None if no option is set. Raises ValueError with a whole sentence.

    `post` is apart, since no seed may have one.
    """
    options = {"post": post} if post else {}
    for name, value in given.items():
        if name not in _READERS:
            raise ValueError(f"{name} is not an option of a URL. Choose from: {', '.join(NAMES)}")
        if value is not None and value is not False:
            try:
                options["urgent" if name == "now" else name] = _READERS[name](value)
            except (ValueError, TypeError) as error:
                raise ValueError(f"{name} must be {error}, not {value!r}") from None
    return to_jsonb(options) if options else None


def of(link: Link, post: str | None = None) -> str | None:
    return encode({name: getattr(link, name) for name in NAMES}, post)


def to_jsonb(value: Any) -> str:
    """JSON that PostgreSQL accepts. Raises ValueError for what has no JSON form, or too large a one."""
    text = json.dumps(_plain(value), ensure_ascii=False, sort_keys=True)
    if len(text) > MAX_JSON:
        raise ValueError(f"a record is over the limit of {MAX_JSON:,} characters")
    return text


def _plain(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return value.replace("\0", "\ufffd").encode("utf-8", "replace").decode()
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if depth > 200:
        raise ValueError("a record is nested more than 200 deep")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return {_plain(str(key)): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_plain(item, depth + 1) for item in items]
    if isinstance(value, date | time):
        return value.isoformat()
    raise ValueError(f"{type(value).__name__} has no JSON form")
