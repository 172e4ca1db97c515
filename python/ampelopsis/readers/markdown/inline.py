"""The Markdown within a line: text, emphasis, code, links and images."""

import re
from urllib.parse import quote

from ampelopsis.readers.markdown.content import Element, text_of
from ampelopsis.web.urls import normalize

# Deeper elements give only their text, which bounds the recursion.
MAX_DEPTH = 120
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li", "main", "menu"),
    *("ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
_MARKS = {"em": "*", "i": "*", "strong": "**", "b": "**", "del": "~~", "s": "~~"}
_CODE = ("code", "kbd", "samp", "tt", "pre")
SPANS = {*_MARKS, *_CODE, "a", "img", "br", "sup"}

_SPECIAL = re.compile(r"[\\`*\[\]]|<(?=[\w/!?]|$)|&(?=#?\w+;)|~(?=~)|(?<![^\W_])_|_(?![^\W_])")
_SPACE = re.compile(r"\s+")
CONTROL = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Stands between two code spans that touch, which would otherwise read as one with backticks in it.
_CODE_END = "\x01"
# Stands before a link, which an exclamation mark would turn into an image.
_LINK_START = "\x02"


def _flowed(text: str) -> str:
    return text if text.isprintable() else CONTROL.sub("", _SPACE.sub(" ", text))


def escape(text: str | None) -> str:
    return _SPECIAL.sub(r"\\\g<0>", _flowed(text)) if text else ""


def backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def tidy(line: str) -> str:
    """A finished run of spans. Its line breaks are newlines."""
    line = line.replace(f"`{_CODE_END}`", "` `").replace(_CODE_END, "")
    line = line.replace(f"!{_LINK_START}", "\\!").replace(_LINK_START, "")
    return "\n".join(filter(None, (" ".join(part.split()) for part in line.split("\n"))))


def _around(text: str, before: str, after: str) -> str:
    """Marks go inside the spaces at the ends, or they would not count."""
    core = text.strip()
    return text.replace(core, before + core + after, 1) if core else text


class Spans:
    def __init__(self, base: str, encoding: str) -> None:
        self._base, self._encoding = base, encoding

    def inside(self, element: Element, depth: int, within: tuple[str, ...] = ()) -> str:
        if depth > MAX_DEPTH:
            return escape(text_of(element))
        return escape(element.text) + "".join(
            self.span(each, depth + 1, within) + escape(each.tail) for each in element
        )

    def span(self, element: Element, depth: int, within: tuple[str, ...] = ()) -> str:
        """`within` has the marks that are already open."""
        tag = str(element.tag)
        if tag == "br":
            return "\n"
        if tag == "img":
            source = self._address(element.get("src")) or self._address(element.get("data-src"))
            alt = escape(element.get("alt")).strip()
            return f"![{alt}]({source})" if source else alt
        if tag in _CODE:
            code = _flowed(text_of(element))
            fence, pad = backticks(code, 1), " " * ("`" in code)
            code = _around(code, fence + pad, pad + fence + _CODE_END)
            # A link cannot be inside a code span, so it goes around it.
            if len(element) == 1 and element[0].tag == "a" and "[" not in within:
                return self._link(element[0], code)
            return f"\n{code}\n" if tag == "pre" else code
        if tag == "a" and "[" not in within:
            return self._link(element, self.inside(element, depth, (*within, "[")))
        if (mark := _MARKS.get(tag)) and mark not in within:
            return _around(self.inside(element, depth, (*within, mark)), mark, mark)
        text = self.inside(element, depth, within)
        if tag == "sup":
            return _around(text, "<sup>", "</sup>")
        return f"\n{text}\n" if tag in BLOCKS else text

    def _link(self, element: Element, text: str) -> str:
        target = self._address(element.get("href"))
        return _around(text.replace("\n", " "), _LINK_START + "[", f"]({target})") if target else text

    def _address(self, reference: str | None) -> str | None:
        """Absolute, with no password, and of no scheme that runs code."""
        if not reference:
            return None
        url: str | None = reference.strip()
        if not reference.strip().lower().startswith(("mailto:", "tel:")):
            url = normalize(reference, self._base, self._encoding)
            if url and (fragment := reference.partition("#")[2].strip()):
                url += "#" + fragment
        return url and quote(url, safe="%/:?#[]@!$&'*+,;=")
