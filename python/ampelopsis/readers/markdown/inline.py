"""The Markdown within a line: text, emphasis, code, links and images."""

import re
from urllib.parse import quote

from turbohtml import Element

from ampelopsis.readers.markdown import emphasis
from ampelopsis.web.urls import normalize

# Deeper elements give only their text, which bounds the recursion.
MAX_DEPTH = 120
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li", "main", "menu"),
    *("ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul", "nav", "search", "dir", "xmp"),
}
_MARKS = {
    **dict.fromkeys(("em", "i"), emphasis.EM),
    **dict.fromkeys(("strong", "b"), emphasis.STRONG),
    **dict.fromkeys(("del", "s", "strike"), emphasis.DELETED),
}
_CODE = ("code", "kbd", "samp", "tt", "pre")
SPANS = {*_MARKS, *_CODE, "a", "img", "br", "sup", "sub", "math"}

_SPECIAL = re.compile(r"[\\`*\[\]]|<(?=[\w/!?]|$)|&(?=#?\w+;)|~(?=~)|(?<![^\W_])_|_(?![^\W_])")
_MAY_BE_SPECIAL = re.compile(r"[\\`*\[\]<&~_]")
# In a formula, what Markdown would take for a tag or a link. TeX ignores a space there.
_LIVE_IN_TEX = re.compile(r"<(?=\S)|\](?=\()")
_NEEDS_QUOTING = re.compile(r"[^\w%/:?#\[\]@!$&'*+,;=.~-]", re.ASCII)
_SPACE = re.compile(r"\s+")
CONTROL = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Stands between two code spans that touch, which would otherwise read as one with backticks in it.
_CODE_END = "\x01"
# Stands before a link, which an exclamation mark would turn into an image.
_LINK_START = "\x02"


def flowed(text: str) -> str:
    """Text on one line, with no control characters."""
    if text.isprintable() or (text := text.replace("\n", " ")).isprintable():
        return text
    return CONTROL.sub("", _SPACE.sub(" ", text))


def escape(text: str | None) -> str:
    text = flowed(text or "")
    return _SPECIAL.sub(r"\\\g<0>", text) if _MAY_BE_SPECIAL.search(text) else text


def tex_of(math: Element) -> str:
    return _LIVE_IN_TEX.sub(r"\g<0> ", flowed(math.text)).replace("`", "‘").strip()


def backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def tidy(line: str) -> str:
    """A finished run of spans. Its line breaks are newlines."""
    if line.isprintable():
        return " ".join(line.split())
    line = emphasis.merge(line).replace(f"`{_CODE_END}`", "` `").replace(_CODE_END, "")
    line = emphasis.write(line.replace(f"!{_LINK_START}", "\\!").replace(_LINK_START, ""))
    return "\n".join(filter(None, (" ".join(part.split()) for part in line.split("\n"))))


def _code_span(code: str) -> str:
    code = flowed(code)
    fence, pad = (backticks(code, 1), " ") if "`" in code else ("`", "")
    return _around(code, fence + pad, pad + fence + _CODE_END)


def _around(text: str, before: str, after: str) -> str:
    """Marks go inside the spaces at the ends, or they would not count."""
    core = text.strip()
    return text.replace(core, before + core + after, 1) if core else text


class Spans:
    def __init__(self, base: str, encoding: str) -> None:
        self._base, self._encoding = base, encoding

    def inside(self, element: Element, depth: int, within: tuple[str, ...] = ()) -> str:
        if depth > MAX_DEPTH:
            return escape(element.text)
        return "".join(
            [self.span(each, depth + 1, within) if isinstance(each, Element) else escape(each.text) for each in element]
        )

    def span(self, element: Element, depth: int, within: tuple[str, ...] = ()) -> str:
        """`within` has the marks that are already open."""
        tag = element.tag
        if tag == "br":
            return "\n"
        if tag == "img":
            source = self._address(element.attr("src"))
            alt = escape(element.attr("alt")).strip()
            return f"![{alt}]({source})" if source else alt
        if tag == "math":
            return _around(tex_of(element), "$", "$")
        if tag == "pre":
            return "\n".join(["", *map(_code_span, element.text.split("\n")), ""])
        if tag in _CODE:
            code = _code_span(element.text)
            # A link cannot be inside a code span, so it goes around it.
            if len(element) == 1 and isinstance(link := element[0], Element) and link.tag == "a" and "[" not in within:
                return self._link(link, code)
            return code
        if tag == "a" and "[" not in within:
            return self._link(element, self.inside(element, depth, (*within, "[")))
        if (mark := _MARKS.get(tag)) and mark not in within:
            return _around(self.inside(element, depth, (*within, mark)), mark[0], mark[1])
        text = self.inside(element, depth, within)
        if tag in ("sup", "sub"):
            return _around(text, f"<{tag}>", f"</{tag}>")
        return f"\n{text}\n" if tag in BLOCKS else text

    def _link(self, element: Element, text: str) -> str:
        target = self._address(element.attr("href"))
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
        return quote(url, safe="%/:?#[]@!$&'*+,;=") if url and _NEEDS_QUOTING.search(url) else url
