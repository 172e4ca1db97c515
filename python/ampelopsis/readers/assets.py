"""What a page, or a stylesheet, needs in order to display. References are as they are written."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import tinycss2
from turbohtml import Element

from ampelopsis.readers.html import tree
from ampelopsis.readers.page import Page

_SOURCES = {
    **dict.fromkeys(("img", "source"), ("src", "data-src")),
    **dict.fromkeys(("script", "audio", "track", "embed", "input"), ("src",)),
    **dict.fromkeys(("image", "use"), ("href", "xlink:href")),
    **dict.fromkeys(("body", "table", "td", "th"), ("background",)),
    "video": ("src", "poster"),
    "object": ("data",),
}
_RELATIONS = {"stylesheet", "icon", "apple-touch-icon", "mask-icon", "manifest", "preload", "modulepreload"}
# A candidate's URL may hold commas, but does not end with one.
_CANDIDATE = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,+|\s[^,]*|$)")
_MAY_NAME_FILES = re.compile(
    r"""url\((?!["']?(?:data:|#))|src\(|image-set\(|@import|\\\w{1,6} ?\w{0,3}\(""", re.IGNORECASE
)
# With these, and a style attribute, an element may need something.
TAGS = (*_SOURCES, "link", "style")


def of(page: Page) -> Iterator[str]:
    if page.content_type == "text/css":
        yield from in_css(page.source)
        return
    markup = tree.decode(page.body, page.headers.get("content-type"), page.url)[1]
    for element in (each for piece in tree.trees(markup) for each in piece.iter_elements()):
        yield from of_element(element)


def of_element(element: Element) -> Iterator[str]:
    get = element.attr
    yield from filter(None, map(get, _SOURCES.get(element.tag, ())))
    if element.tag == "link" and not _RELATIONS.isdisjoint((get("rel") or "").lower().split()):
        yield get("href") or ""
    for candidates in filter(None, map(get, ("srcset", "data-srcset", "imagesrcset"))):
        yield from _CANDIDATE.findall(candidates)
    if (css := element.text if element.tag == "style" else get("style")) and _MAY_NAME_FILES.search(css):
        yield from _in_repeated_css(css) if 1000 < len(css) < 1_000_000 else in_css(css)


@lru_cache(maxsize=16)
def _in_repeated_css(text: str) -> tuple[str, ...]:
    """Reading CSS is slow, and a site tends to put the same style elements in all its pages."""
    return tuple(in_css(text))


def in_css(text: str) -> Iterator[str]:
    # Each entry: tokens, and whether a string among them is a URL.
    stack: list[tuple[Any, bool]] = [(tinycss2.parse_component_value_list(text, skip_comments=True), False)]
    while stack:
        tokens, takes_strings = stack.pop()
        rule = ""
        for token in tokens:
            if token.type == "at-keyword":
                rule = token.lower_value
            elif token == ";" or token.type == "{} block":
                rule = ""
            if rule in ("namespace", "supports"):  # Nothing that these name is loaded.
                continue
            if token.type == "url" or (token.type == "string" and (takes_strings or rule == "import")):
                yield token.value
            elif token.type == "function":
                stack.append((token.arguments, token.lower_name in ("url", "src", "image-set", "-webkit-image-set")))
            elif token.type.endswith("block"):
                stack.append((token.content, False))
