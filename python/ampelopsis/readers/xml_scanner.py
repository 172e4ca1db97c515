"""The tags and text of XML that may be broken.

An XML parser stops at the first bare ampersand or, told to recover, mangles the URL. A scanner loses nothing,
and knows no entity that a file could define.
"""

import re
from collections.abc import Iterator

# Stands for an entity that XML does not define.
UNKNOWN = "\0"

_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)|<(?P<end>/?)(?P<tag>[\w.:-]++)(?P<attributes>[^<>]*+)>",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(?<!\S)([\w.:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_REFERENCE = re.compile(r"&(?:#([0-9]{1,7})|#x([0-9a-fA-F]{1,6})|(\w+));")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def tags(markup: str) -> Iterator[tuple[str, str | None, str]]:
    """Yields each tag's lower-case name, its attributes as written (None for an end tag) and the text before it."""
    pieces: list[str] = []
    position = 0
    for match in _MARKUP.finditer(markup):
        pieces += (_unescaped(markup[position : match.start()]), match["cdata"] or "")
        position = match.end()
        if match["tag"]:
            tag, written = match["tag"].lower(), None if match["end"] else match["attributes"]
            yield tag, written, "".join(pieces)
            pieces.clear()
            if written and written.endswith("/"):
                yield tag, None, ""


def root_name(markup: str) -> str:
    """The first element's name, without its prefix."""
    return next((tag.rpartition(":")[2] for tag, _, _ in tags(markup)), "")


def attributes(written: str) -> dict[str, str]:
    return {name.lower(): _unescaped(double or single) for name, double, single in _ATTRIBUTE.findall(written)}


def _character(match: re.Match[str]) -> str:
    if match[3]:
        return _ENTITIES.get(match[3], UNKNOWN)
    code = int(match[1]) if match[1] else int(match[2], 16)
    return chr(code) if code <= 0x10FFFF else UNKNOWN


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(_character, text) if "&" in text else text
