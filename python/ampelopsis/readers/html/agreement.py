"""Whether libxml2 would build of a part of a page what the standard builds, told without running it.

The two mend bad markup differently, and a selector must find what it finds in lxml's tree. They agree where neither
has anything to mend: every element is opened and closed by tags of its own, in a place where both allow it.
"""

import re
from collections.abc import Iterable
from functools import cached_property

import turbohtml
from turbohtml import Element

from ampelopsis.readers.html import tree

# Void in the standard. In libxml2 they hold what follows them, up to their parent's end.
UNCLOSED = ("source", "track", "wbr", "embed", "keygen", "bgsound")
_VOID = {"area", "base", "br", "col", "hr", "img", "input", "link", "meta", "param"}
# Parents that libxml2 closes when one of these children starts.
_CLOSED_BY = {
    "a": "a,fieldset,table",
    "address,dir,menu": "dd,dl,dt,form,li,ul",
    "b,i,u,font,big,s,small,strike,tt": "center,p",
    "dl": "form,li",
    "ol": "form",
    "dt": "dl",
    "h1,h2,h3,h4,h5,h6": "fieldset,form,li,p,table",
    "legend": "fieldset",
    "listing,pre": "dd,dl,dt,fieldset,form,li,table,ul",
    "p": "table,title",
    "ul": "address,form,menu,pre",
    "title,style,script": "*",
}
_MISPLACED = "template," + ",".join(f":is({parents})>:is({children})" for parents, children in _CLOSED_BY.items())

_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_RAW_TEXT = "script|style|textarea|title|xmp|iframe|noembed|noframes"
_ATTRIBUTES = r"""(?:[^>=/]++|=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+)|/(?!>))*+"""
# Every branch that starts also matches, if need be to the page's end, so that a page is read once.
_TAG = re.compile(
    rf"<(?:!(?=--).*?(?:--!?>|\Z)|({_RAW_TEXT})(?=[\s/>]){_ATTRIBUTES}(?:[^<]++|<(?!/\1))*+"
    rf"|(/?[a-z][^\s/>]*+|!\[CDATA){_ATTRIBUTES}(/?))",
    _FLAGS,
)
_SELF_CLOSED = re.compile(r" ([^ /]++)/")
# The standard moves text that stands between a table's cells.
_STRAY_TEXT = re.compile(
    r"<(?:t(?:able|body|head|foot|r)|col(?:group)?|/(?:t(?:body|head|foot|[rdh])|caption|colgroup))\b[^<>]*+>"
    r"(?:\s++|<!--[^<]*?-->)*+[^<]",
    _FLAGS,
)
# libxml2 ends these at "/>", and the standard reads on as text.
_EMPTY_RAW_TEXT = re.compile(
    rf"<(?=[stxinfp][cteimfolr])(?:(?:{_RAW_TEXT})\b[^<>]*+(?<=/)>|frameset|plaintext)", _FLAGS
)
# Out of their place, the standard ignores or renames these tags.
_DROPPED = (
    "td",
    "th",
    "tr",
    "tbody",
    "thead",
    "tfoot",
    "caption",
    "col",
    "colgroup",
    "form",
    "frame",
    "select",
    "image",
)
_DROPPED_TAG = re.compile(rf"<(?=[tcfsi][dhrbfaoem])(?:{'|'.join(_DROPPED)})[\s/>]", _FLAGS)


class NeedsLxml(Exception):
    """The standard tree might give another result than lxml's."""


class StandardTree:
    """A page's tree by the standard, with each element's place in the markup. It is not to be changed."""

    def __init__(self, markup: str) -> None:
        """Raises NeedsLxml if the page is too big for one tree, or the parsers would not find the same tags."""
        if not tree.is_one_piece(markup) or "\0" in markup or _EMPTY_RAW_TEXT.search(markup):
            raise NeedsLxml
        self._markup = markup.replace("\r\n", "\n") if "\r" in markup else markup
        root = turbohtml.parse(self._markup, source_locations=True, allow_declarative_shadow_roots=False).root
        assert root is not None
        self.root = root

    @cached_property
    def _has_every_tag(self) -> bool:
        built = sum(each.position is not None for each in self.root.iter_elements(_DROPPED))
        return built == len(_DROPPED_TAG.findall(self._markup))

    def check_order(self, elements: Iterable[Element]) -> None:
        """Raises NeedsLxml unless each comes of a tag of its own, in this order, and no tag was dropped."""
        last = -1
        for element in elements:
            place = element.source_location
            if place is None or place.start_tag.start_offset <= last or element.tag in ("html", "head", "body"):
                raise NeedsLxml
            last = place.start_tag.start_offset
        if not self._has_every_tag:
            raise NeedsLxml

    def may_be_moved(self, element: Element) -> bool:
        """Whether something that stands before it in the markup may come after it in the tree.

        The standard changes the order in one way only: it puts what is astray in a table before that table.
        """
        place = element.position
        return place is None or (self._first_table is not None and self._first_table <= place)

    @cached_property
    def _first_table(self) -> tuple[int, int] | None:
        """Its line and column in the markup."""
        return min((each.position or (0, 0) for each in self.root.iter_elements("table")), default=None)

    def check_contents(self, elements: Iterable[Element]) -> None:
        """Raises NeedsLxml unless each has the same inside it in both trees, but for what is in UNCLOSED.

        It also does if they make up so much of the page that lxml would be faster than the check.
        """
        parts: list[tuple[Element, int, int]] = []
        for element in elements:
            if element.tag in _VOID:
                continue
            place = element.source_location
            if place is None or place.end_tag is None or element.tag in ("html", "head", "body", "template"):
                raise NeedsLxml
            start, end = place.start_tag.start_offset, place.end_tag.end_offset
            if not (parts and parts[-1][1] <= start and end <= parts[-1][2]):
                parts.append((element, start, end))
        if sum(end - start for _, start, end in parts) > max(len(self._markup) // 3, 5000):
            raise NeedsLxml
        for element, start, end in parts:
            markup = self._markup[start:end]
            if _tags(markup) != _tags(element.html) or _STRAY_TEXT.search(markup) or element.select_one(_MISPLACED):
                raise NeedsLxml


def _tags(markup: str) -> str:
    names = " ".join(filter(None, map("".join, _TAG.findall(markup)))).lower()
    return _SELF_CLOSED.sub(_spelled_out, " " + names)


def _spelled_out(tag: re.Match[str]) -> str:
    return f" {tag[1]}" if tag[1] in _VOID or tag[1] in UNCLOSED else f" {tag[1]} /{tag[1]}"
