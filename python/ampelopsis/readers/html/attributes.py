"""A limit on the attributes of one tag, since libxml2 builds an element in time that grows as their square."""

import re

MAX_ATTRIBUTES = 500
# Those that links, text and metadata depend on are kept wherever they stand.
_KEPT = frozenset((b"href", b"src", b"rel", b"alt", b"id", b"class", b"name", b"content", b"lang", b"type", b"hidden"))

# As the HTML standard's tokenizer reads them. No part gives back what it has matched, so a page is read once.
_NAME = r"[^\s/>][^\s/>=]*+"
_VALUE = r"""(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_ALLOWED = rf"(?:[\s/]*+{_NAME}{_VALUE}){{0,{MAX_ATTRIBUTES}}}+"
_END = r"[\s/]*+(?:>|\Z)"
_RAW_TEXT = "|".join(
    rf"{tag}(?=[\s/>]){_ALLOWED}{_END}(?:[^<]++|<(?!/{tag}))*+" for tag in ("script", "style", "textarea", "title")
)
_TAG = rf"[a-z][^\s/>]*+{_ALLOWED}"
_UP_TO_EXCESS = re.compile(
    rf"(?:[^<]++|<(?:{_RAW_TEXT}|{_TAG}{_END}|!(?=--).*?(?:--!?>|\Z)|(?![a-z])))*+<{_TAG}".encode(),
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"[\s/]*+({_NAME}){_VALUE}".encode())


def limit_attributes(markup: bytes) -> bytes:
    """The markup without each tag's attributes past MAX_ATTRIBUTES. HTML passes here before it becomes a tree."""
    pieces: list[bytes] = []
    position = 0
    while allowed := _UP_TO_EXCESS.match(markup, position):
        kept: dict[bytes, bytes] = {}
        position = allowed.end()
        while attribute := _ATTRIBUTE.match(markup, position):
            position = attribute.end()
            if (name := attribute[1].lower()) in _KEPT:
                kept.setdefault(name, b" " + attribute[0])
        pieces += (allowed[0], *kept.values())
    return b"".join((*pieces, markup[position:])) if pieces else markup
