"""The text of a JSON-LD script, as sites really write it. Every user of JSON-LD reads it here."""

import json
import re
from html import unescape
from typing import Any, NamedTuple

from ampelopsis.web.http import media_type

# What hides a script from an XML parser or an old browser. Search engines see through it.
_WRAPPING = re.compile(r"\A[\s/*]*+(?:<!--|<!\[CDATA\[)[\s/*]*+|(?://\s?|/\*\s?)?(?:-->|\]\]>)[\s/*]*+\Z")
# A string or a comment that never ends takes the rest, so that the text is read once.
_STRING = r'("[^"\\]*(?:\\.[^"\\]*)*"?)'
_MARKER = r"(?://[ \t]?)?(?:<!\[CDATA\[|\]\](?:>|&gt;)|<!--|--(?:>|&gt;))"
_REMARK = re.compile(rf'{_STRING}|<!--[^<>{{"]*-->|{_MARKER}|//[^\r\n]*|/\*.*?(?:\*/|\Z)|[\xa0\ufeff\u200b]', re.DOTALL)
_SPARE_COMMA = re.compile(rf"{_STRING}|,(?=\s*[,\]}}])|(?<=[\[{{])\s*,[\s,]*", re.DOTALL)
_ESCAPE = re.compile(r"""(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\(['&$%!#()-]?)""")
_ESCAPED_START = re.compile(r'[^"]*?\{\s{0,200}&(?:quot|#0?34|#x22);')
_BETWEEN_VALUES = re.compile(r"[\s;,]*")
_SPARE_BRACKETS = re.compile(r"[\s;,\]}]*\Z")
_LENIENT = json.JSONDecoder(strict=False)


class Fault(NamedTuple):
    """Why a text is not JSON, and the characters around that place."""

    problem: str
    around: str


class Script(NamedTuple):
    """The values that could be read, and the fault at which reading stopped."""

    values: list[Any]
    fault: Fault | None = None


def is_type(script_type: str | None) -> bool:
    """Whether a script with this `type` is JSON-LD."""
    return media_type(script_type or "") == "application/ld+json"


def strict_fault(text: str) -> Fault | None:
    """What would make a search engine drop the script, even if `read` can mend it."""
    try:
        json.loads(_WRAPPING.sub("", text).strip() or "{}")
    except json.JSONDecodeError as error:
        return _fault(error)
    except (RecursionError, ValueError):  # Past Python's limits on depth and digits, which are not JSON's.
        pass
    return None


def read(text: str) -> Script:
    """Mends only what can have one meaning: comments, CDATA, escapes, spare commas, several values in a row."""
    try:
        return Script([_LENIENT.decode(text)])
    except (RecursionError, ValueError):
        text = _mended(text)
    values: list[Any] = []
    position = 0
    try:
        while not _SPARE_BRACKETS.match(text, position):
            gap = _BETWEEN_VALUES.match(text, position)
            assert gap
            value, position = _LENIENT.raw_decode(text, gap.end())
            if not isinstance(value, dict | list):
                raise json.JSONDecodeError("Expecting an object", text, gap.end())
            values.append(value)
    except json.JSONDecodeError as error:
        return Script(values, _fault(error))
    except (RecursionError, ValueError):
        return Script(values, Fault("it is nested too deep, or a number is too long", text[position : position + 45]))
    return Script(values)


def _mended(text: str) -> str:
    if _ESCAPED_START.match(text):
        text = unescape(text)
    text = _REMARK.sub(lambda found: _ESCAPE.sub(_valid_escape, found[1]) if found[1] else " ", text)
    return _SPARE_COMMA.sub(r"\1", text)


def _valid_escape(escape: re.Match[str]) -> str:
    """A backslash before punctuation is dropped, as JavaScript does. Any other stray one is itself."""
    return escape[1] or escape[2] or "\\\\"


def _fault(error: json.JSONDecodeError) -> Fault:
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    return Fault(problem[0].lower() + problem[1:], error.doc[max(error.pos - 30, 0) : error.pos + 15])
