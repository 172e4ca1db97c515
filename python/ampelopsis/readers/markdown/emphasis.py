"""Emphasis that CommonMark reads as emphasis.

Whether asterisks count depends on what stands beside them. So a line is first written with control characters in
their place. Each pair then becomes asterisks where those are sure to count, and an HTML tag elsewhere.
"""

import re
import string
from unicodedata import category

# What opens and what closes each.
EM, STRONG, DELETED, _BOTH = "\x10\x14", "\x11\x15", "\x12\x16", "\x13\x17"
_FORMS = {
    EM[0]: ("*", "<em>", "</em>"),
    STRONG[0]: ("**", "<strong>", "</strong>"),
    DELETED[0]: ("~~", "<del>", "</del>"),
    _BOTH[0]: ("***", "<em><strong>", "</strong></em>"),
}
MARK = re.compile("([\x10-\x17])")
_SEAM = re.compile("\x14\x10|\x15\x11|\x16\x12")
_NESTED = re.compile("\x10\x11([^\x10-\x17]*)\x15\x14|\x11\x10([^\x10-\x17]*)\x14\x15")


def merge(line: str) -> str:
    """Joins runs of one kind that touch."""
    count = 1
    while count:
        line, count = _SEAM.subn("", line)
    return line


def write(line: str) -> str:
    # Text and marks take turns.
    parts = MARK.split(f" {_NESTED.sub(lambda found: _BOTH[0] + (found[1] or found[2]) + _BOTH[1], line)} ")
    opened = []
    for end in range(1, len(parts), 2):
        if parts[end] in _FORMS:
            opened.append(end)
            continue
        start = opened.pop()
        mark, *tags = _FORMS[parts[start]]
        counts = _flanks(parts[start - 1][-1:], parts[start + 1][:1]) and _flanks(
            parts[end + 1][:1], parts[end - 1][-1:]
        )
        parts[start], parts[end] = (mark, mark) if counts else tags
    return "".join(parts)[1:-1]


def _flanks(outer: str, inner: str) -> bool:
    """Whether a mark counts between these characters. Where there is none, another mark stands."""
    if not outer or "~" in (outer, inner):
        return False
    if inner and category(inner)[0] not in "PS":
        return True
    return outer.isspace() or outer in string.punctuation or category(outer)[0] == "P"
