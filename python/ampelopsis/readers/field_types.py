"""The types of an extractor's fields: from what a selector matched to the value in the record.

A *match* is an element of either tree, or a plain value: an attribute, or what XPath or JSONPath gave.
Each type is a function of a match. It gives None for an empty one, and raises ValueError, with a message that
completes "it …", for one that it cannot read.
"""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from ampelopsis.readers import matches
from ampelopsis.readers.dates import read_date
from ampelopsis.readers.document import ContentOptions
from ampelopsis.readers.numbers import read_machine_number, read_number
from ampelopsis.web.urls import normalize

_YES = "true|yes|y|1|on|checked|selected|✓|✔|✅|ja|oui|sí|si|sì|sim|tak|ano|да|evet|是|はい|in stock|instock|available"
_NO = (
    "false|no|n|0|off|✗|✘|❌|nein|nee|nej|nei|non|não|nie|ne|нет|hayır|否|いいえ"
    "|out of stock|outofstock|sold out|soldout|not in stock|unavailable|not available"
)
_TRUTH = dict.fromkeys(_YES.split("|"), True) | dict.fromkeys(_NO.split("|"), False)
_STATED_IN = {"meta": "content", "link": "href"}
_SRCSET = re.compile(r"\S\s+[\d.]+[wx]\s*(?:,|$)")
_VOCABULARY = re.compile(r"^https?://schema\.org/")
_LOOKS_LIKE_URL = re.compile(r"(?:https?://|\.{0,2}/)\S*", re.IGNORECASE)


class PageContext(NamedTuple):
    """What a value's meaning may depend on."""

    lang: str | None
    base: str
    encoding: str


def text(match: Any, _: PageContext | None = None) -> str | None:
    """What JSON has that is no string is written as JSON."""
    if match is None or isinstance(match, str):
        return match and match.strip()
    return matches.text(match) if matches.is_element(match) else json.dumps(match, ensure_ascii=False)


def written(match: Any) -> str:
    """The text from which a typed value is read."""
    return (_stated(match) or matches.written(match)) if matches.is_element(match) else text(match) or ""


def _stated(match: Any) -> str:
    """What an element that can have no text says to programs."""
    name = _STATED_IN.get(getattr(match, "tag", ""))
    return matches.attribute(match, name) if name else ""


def _scalar(match: Any) -> str:
    if isinstance(match, list | dict):
        raise ValueError("is a list" if isinstance(match, list) else "is an object")
    return written(match)


def number(match: Any, context: PageContext) -> int | float | None:
    if isinstance(match, int) and not isinstance(match, bool):
        return match
    if isinstance(match, float) and math.isfinite(match):
        value = Decimal(repr(match))
    elif given := _scalar(match):
        value = (read_machine_number if _stated(match) else read_number)(given, context.lang)
    else:
        return None
    return int(value) if value == value.to_integral_value() else float(value)


def integer(match: Any, context: PageContext) -> int | None:
    value = number(match, context)
    if isinstance(value, float):
        raise ValueError("is not a whole number")
    if value and abs(value) >= 2**63:
        raise ValueError("is too large for an integer")
    return value


def boolean(match: Any, _: PageContext) -> bool | None:
    if isinstance(match, int | float) and match in (0, 1):
        return bool(match)
    if not (given := " ".join(_scalar(match).casefold().split())):
        return None
    if (truth := _TRUTH.get(_VOCABULARY.sub("", given).rstrip(".!\ufe0f").replace("_", " "))) is None:
        raise ValueError("is neither yes nor no")
    return truth


def date(match: Any, context: PageContext) -> str | None:
    given = matches.attribute(match, "datetime") or _scalar(match)
    return read_date(given, context.lang).isoformat() if given else None


def url(match: Any, context: PageContext) -> str | None:
    """An element stands for its href or src."""
    if not (given := matches.attribute(match, "href") or matches.attribute(match, "src")):
        if not (given := _scalar(match)):
            return None
        if not (isinstance(match, str) or (matches.is_element(match) and _LOOKS_LIKE_URL.fullmatch(given))):
            raise ValueError("is no URL")
    if _SRCSET.search(given):
        raise ValueError("is a srcset, not one URL")
    if given.lower().startswith(("mailto:", "tel:")):
        return given
    if not (absolute := normalize(given, context.base, context.encoding)):
        raise ValueError("is no http or https URL")
    fragment = given.partition("#")[2]
    return f"{absolute}#{fragment}" if fragment else absolute


def html(match: Any, _: PageContext) -> str | None:
    return (matches.markup(match) if matches.is_element(match) else _scalar(match)) or None


def markdown(match: Any, context: PageContext) -> str | None:
    """A plain value is taken as HTML, which is how an API gives a description."""
    from ampelopsis.readers.markdown.page import convert

    markup = matches.markup(match, shown=True) if matches.is_element(match) else _scalar(match)
    body = f"<body>{markup}".encode(errors="replace")
    content = convert(context.base, "text/html; charset=utf-8", body, ContentOptions(keep_all=True))
    return content.markdown.strip() or None


TYPES: dict[str, Callable[[Any, PageContext], Any]] = {
    each.__name__: each for each in (text, number, integer, boolean, date, url, html, markdown)
}
# The two trees write markup differently, so these always read lxml's.
NEED_LXML = ("html", "markdown")
