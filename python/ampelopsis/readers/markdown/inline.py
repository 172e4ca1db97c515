"""The Markdown within a line: text, emphasis, code, links and images."""

import re

from turbohtml import Element, Text

from ampelopsis.readers.html import text as page_text
from ampelopsis.readers.markdown import emphasis
from ampelopsis.readers.markdown.addresses import Addresses

# Of lists, quotations, tables and spans within each other. Deeper ones give their text, which bounds the recursion.
MAX_DEPTH = 40
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = frozenset(page_text.BLOCKS) - {"br"}
_MARKS = {
    **dict.fromkeys(("em", "i"), emphasis.EM),
    **dict.fromkeys(("strong", "b"), emphasis.STRONG),
    **dict.fromkeys(("del", "s", "strike"), emphasis.DELETED),
}
_CODE = frozenset(("code", "kbd", "samp", "tt"))
SPANS = ("a", *sorted(_CODE), *_MARKS, "img", "br", "sup", "sub", "math", "q")

_CONTROLS = "\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
CONTROL = re.compile(f"[{_CONTROLS}]")
_SPECIAL = re.compile(r"[\\`*\[\]]|<(?!\s)|&(?=#?\w+;|#?\w*$)|~(?=~|$)|(?<![^\W_])_|_(?![^\W_])")
_MAY_BE_SPECIAL = re.compile(rf"[\\`*\[\]<&~_{_CONTROLS}]")
# In a formula, what Markdown would take for a tag or a link. TeX ignores a space there.
_LIVE_IN_TEX = re.compile(r"<(?=\S)|\](?=\()")
# Stands for a line break until the white space has been collapsed. It is white space to str.strip.
_BREAK = "\x1e"
# Stands between two code spans that touch, which would otherwise read as one with backticks in it.
_CODE_END = "\x01"
# Stands before a link, which an exclamation mark would turn into an image.
_LINK_START = "\x02"


def flowed(text: str) -> str:
    """Text on one line, with no control characters."""
    return text if text.isprintable() else " ".join(CONTROL.sub("", f".{text}.").split())[1:-1]


def escape(text: str) -> str:
    if _MAY_BE_SPECIAL.search(text):
        return _SPECIAL.sub(lambda found: "\\" + found[0], CONTROL.sub("", text))
    return text


def tex_of(math: Element) -> str:
    return _LIVE_IN_TEX.sub(r"\g<0> ", flowed(math.text)).replace("`", "‘").strip()


def backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def tidy(line: str) -> str:
    """A finished run of spans. Its line breaks are newlines."""
    if has_marks := emphasis.MARK.search(line):
        line = emphasis.merge(line)
    if _CODE_END in line:
        line = line.replace(f"`{_CODE_END}`", "` `").replace(_CODE_END, "")
    if _LINK_START in line:
        line = line.replace(f"!{_LINK_START}", "\\!").replace(_LINK_START, "")
    if has_marks:
        line = emphasis.write(line)
    if _BREAK in line:
        return "\n".join(filter(None, (" ".join(part.split()) for part in line.split(_BREAK))))
    return " ".join(line.split())


def _code_span(code: str) -> str:
    if code.isidentifier():
        return f"`{code}`{_CODE_END}"
    code = flowed(code)
    if "`" in code:
        fence = backticks(code, 1)
        return _around(code, f"{fence} ", f" {fence}{_CODE_END}")
    return _around(code, "`", "`" + _CODE_END)


def _around(text: str, before: str, after: str) -> str:
    """Marks go inside the spaces at the ends, or they would not count."""
    if not (core := text.strip()):
        return text
    return f"{before}{core}{after}" if core is text else text.replace(core, f"{before}{core}{after}", 1)


class Spans:
    def __init__(self, addresses: Addresses) -> None:
        self._address = addresses.of

    def inside(self, element: Element, depth: int, within: str = "") -> str:
        if depth > MAX_DEPTH:
            return escape(" ".join(element.strings))
        text = ""
        for node in element:
            if type(node) is Text:
                text += escape(node.data)
            elif type(node) is Element:
                text += self.span(node, node.tag, depth + 1, within)
        return text

    def span(self, element: Element, tag: str, depth: int, within: str = "") -> str:
        """`within` has the marks that are already open."""
        if tag == "a" and "[" not in within:
            return self._link(element, self.inside(element, depth, within + "["))
        if tag in _CODE:
            code = _code_span(element.text)
            # A link cannot be inside a code span, so it goes around it.
            if "[" not in within and len(element) == 1 and type(link := element[0]) is Element and link.tag == "a":
                return self._link(link, code)
            return code
        if (mark := _MARKS.get(tag)) and mark not in within:
            return _around(self.inside(element, depth, within + mark), mark[0], mark[1])
        if tag == "br":
            return _BREAK
        if tag == "img":
            alt = escape(element.attr("alt") or "").strip()
            return f"![{alt}]({source})" if (source := self._address(element.attr("src"))) else alt
        if tag == "math":
            return _around(tex_of(element), "$", "$")
        if tag == "pre":
            return _BREAK.join(["", *map(_code_span, element.text.split("\n")), ""])
        text = self.inside(element, depth, within)
        if tag in ("sup", "sub"):
            return _around(text, f"<{tag}>", f"</{tag}>")
        if tag == "q":
            return _around(text, "“", "”")
        return f"{_BREAK}{text}{_BREAK}" if tag in BLOCKS else text

    def _link(self, element: Element, text: str) -> str:
        if target := self._address(element.attr("href")):
            return _around(text, _LINK_START + "[", f"]({target})")
        return text
