"""From a page's bytes to the tree that a browser would build, in bounded memory.

A tree takes up to fifty times the size of its markup, and the standard's algorithm can take time that grows as the
square of the number of tags. So a page past PIECE_SIZE or PIECE_TAGS is cut between its blocks, and parsed in pieces.
"""

import re
from collections.abc import Iterator
from html import escape

import turbohtml
from w3lib.encoding import html_to_unicode

PIECE_SIZE = 3_000_000
PIECE_TAGS = 60_000
# How many tokens a cut may move on, to reach the start of a block.
_LOOK_AHEAD = 5000
_MAX_REOPENED = 50
# Marks the end of a piece in its tree.
_CUT = "data-end-of-piece"

_RAW_TEXT = "script|style|textarea|title|xmp|iframe|noembed|noframes"
# The last choice of a possessive group. Without it, Python before 3.11.5 goes on from where a failed choice stopped.
_OR_FAIL = "|(?!)"
_ATTRIBUTES = rf"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|(?!["'])){_OR_FAIL})*+>"""
_RAW_ELEMENT = "|".join(
    rf"<{tag}(?=[\s/>]){_ATTRIBUTES}(?:[^<]++|<(?!/{tag}[\s/>]){_OR_FAIL})*+</{tag}(?:[\s/][^>]*+)?>"
    for tag in _RAW_TEXT.split("|")
)
# One whole token, as the standard's tokenizer sees it. Long text comes in runs that end with a word.
_TOKEN = (
    r"[^<]{1,50}+[^<\s]{0,1000}+|<!(?=--).*?--!?>|<(?=[^a-z!/?])|<[/?!](?!--)[^>]*+>"
    rf"|{_RAW_ELEMENT}|<(?!(?:{_RAW_TEXT}|plaintext)[\s/>])[a-z]{_ATTRIBUTES}"
)
_BLOCK = r"<(?:p|div|li|tr|h[1-6]|section|article|dt|table|ul|pre|br)[\s/>]"
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_PIECE = re.compile(rf"(?:{_TOKEN}{_OR_FAIL}){{1,{PIECE_TAGS}}}+", _FLAGS)
_ONE = re.compile(_TOKEN, _FLAGS)
_UP_TO_BLOCK = re.compile(rf"(?:(?!{_BLOCK})(?:{_TOKEN}){_OR_FAIL}){{0,{_LOOK_AHEAD}}}+(?={_BLOCK})", _FLAGS)
_REST_OF_WORD = re.compile(r"[^<\s]{0,1000}", _FLAGS)
_SHOWN_RAW = re.compile(rf"<(textarea|xmp|plaintext)(?=[\s/>]){_ATTRIBUTES}", _FLAGS)
# Ends before a tag. A substitution holds a string for each match, so a whole page at once could take too much memory.
_STRETCH = re.compile(r".{1,100000}[^<]*", _FLAGS)
_SELF_CLOSED = re.compile(rf"""<(?!br\b)([a-z][\w:-]*+)((?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+'{_OR_FAIL})*+)/>""", _FLAGS)


def decode(body: bytes, content_type: str | None, url: str) -> tuple[str, str]:
    """Returns a page's encoding, and its markup as HTML."""
    encoding, markup = html_to_unicode(content_type, body, url=url)
    if content_type and "xhtml" in content_type.lower():  # There <script/> is an empty element, and not a start.
        markup = _STRETCH.sub(lambda stretch: _SELF_CLOSED.sub(r"<\1\2></\1>", stretch[0]), markup)
    return encoding, markup


def is_one_piece(markup: str) -> bool:
    return len(markup) <= 3 * PIECE_TAGS or (len(markup) <= PIECE_SIZE and markup.count("<") <= PIECE_TAGS)


def parse(markup: str) -> turbohtml.Document:
    """As a browser with scripts off. A shadow root stays a template, so that it is in the one tree."""
    return turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False)


def trees(markup: str) -> Iterator[turbohtml.Document]:
    """The page's tree, or those of its pieces."""
    return map(parse, [markup] if is_one_piece(markup) else _pieces(markup))


def nested_trees(markup: str) -> Iterator[turbohtml.Document]:
    """As `trees`, but each piece starts within the elements that were open at the cut, so selectors still match."""
    if is_one_piece(markup):
        yield parse(markup)
        return
    start_tags = ""
    for piece in _pieces(markup):
        page = parse(f"{start_tags}{piece}<template {_CUT}></template>")
        cut = page.select_one(f"template[{_CUT}]")
        around = [each for each in cut.ancestors if isinstance(each, turbohtml.Element)] if cut else []
        start_tags = "".join(map(_start_tag, around[::-1][:_MAX_REOPENED]))
        yield page


def _start_tag(element: turbohtml.Element) -> str:
    kept = ((name, element.attr(name)) for name in ("id", "class", "role", "hidden", "style"))
    attributes = "".join(f' {name}="{escape(value[:500])}"' for name, value in kept if value is not None)
    return f"<{element.tag}{attributes}>"


def _pieces(markup: str) -> Iterator[str]:
    start = 0
    while start < len(markup):
        if not (found := _PIECE.match(markup, start, start + PIECE_SIZE)):
            # One token is longer than a piece. If it never ends, it takes the rest.
            end = token.end() if (token := _ONE.match(markup, start)) else len(markup)
            yield from _text_of_token(markup, start, end)
            start = end
            continue
        end = found.end()
        if end == start + PIECE_SIZE:
            end = _end_of_word(markup, end)
        if onward := _UP_TO_BLOCK.match(markup, end, end + PIECE_SIZE):
            end = onward.end()
        elif len(markup) - end < _LOOK_AHEAD:
            end = len(markup)
        # Without a table around them, rows and cells would be ignored.
        context = "<body><table>" if markup[start : start + 3].lower() == "<tr" else "<body>"
        yield context * (start > 0) + markup[start:end]
        start = end


def _text_of_token(markup: str, start: int, end: int) -> Iterator[str]:
    """The pieces of a long textarea or the like. A long tag, script or comment shows nothing, and is left out."""
    if not (tag := _SHOWN_RAW.match(markup, start)):
        yield ""
        return
    start = tag.end()
    while True:
        cut = min(_end_of_word(markup, start + PIECE_SIZE), end)
        if end - cut < _LOOK_AHEAD:  # Not through the end tag.
            cut = end
        yield f"<{tag[1]}>{markup[start:cut]}"
        if (start := cut) == end:
            return


def _end_of_word(markup: str, position: int) -> int:
    return word.end() if (word := _REST_OF_WORD.match(markup, position)) else position
