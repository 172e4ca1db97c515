"""Reading HTML markup, by either of two routes that give the same.

A tree is quicker, since Python then sees only the elements that matter. But libxml2's trees stop at
some depth, and take many times the size of the page. Its stream of events does neither.
"""

import re
import sys
from collections.abc import Mapping
from typing import Any, cast

from lxml import etree

from ampelopsis.model import Link
from ampelopsis.readers.document import Document
from ampelopsis.readers.html.attributes import limit_attributes
from ampelopsis.web.robots import TOKEN, directives

MAX_ANCHOR = 500
MAX_FIELD = 2000
MAX_TREE_BYTES = 3_000_000

_BREAK = "\x7f"  # Between blocks. In a page, this control character means nothing.
_BLOCKS = frozenset(
    "address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol optgroup option p "
    "pre section select summary table tbody td textarea tfoot th thead tr ul xmp".split()
)
_UNSHOWN = frozenset(("script", "style", "title", "template", "iframe", "noembed", "noframes"))
_KEPT = sys.maxsize  # Where the unshown text starts in a shadow root, which is a template that shows.
_OTHERS = frozenset(("a", "area", "base", "frame", "html", "img", "link", "meta", "svg"))
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.IGNORECASE | re.DOTALL)
_PAGING = {"next", "prev", "previous"}


def _collapsed(text: str) -> str:
    return " ".join(text.replace(_BREAK, " ").split())


class Events:
    """A parser target. Its `Link`s hold references as the page writes them, less their fragments."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.data = self.pieces.append
        self.reset(0)

    def reset(self, max_references: int) -> None:
        self.pieces.clear()
        self.document = Document()
        self.base: str | None = None
        self.directives: list[str] = []
        self.references: dict[str | tuple[str, str], Link] = {}
        self.fallback = ""
        self._room = max_references
        self._unshown: list[int] = []
        self._in_svg = 0
        self._anchor: Link | None = None
        self._anchor_start = 0
        self._alt = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _BLOCKS:
            self.data(_BREAK)
        elif tag == "a":
            if self._anchor:
                self._end_anchor(self._anchor)
            href = attributes.get("href")
            if href is None and self._in_svg:
                href = attributes.get("xlink:href")
            if href is not None and (link := self.refer(href, "link", attributes.get("rel"))) and not link.anchor:
                self._anchor, self._anchor_start, self._alt = link, len(self.pieces), ""
        elif tag in _OTHERS:
            self._start_other(tag, attributes)
        elif tag in _UNSHOWN:
            is_shadow = tag == "template" and attributes.get("shadowrootmode") is not None
            self._unshown.append(_KEPT if is_shadow else len(self.pieces))
            if tag == "iframe":
                self._start_other("frame", attributes)

    def end(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.data(_BREAK)
        elif tag == "a":
            if self._anchor:
                self._end_anchor(self._anchor)
        elif tag in _UNSHOWN and self._unshown:
            start = self._unshown.pop()
            if tag == "title" and self.document.title is None and not self._in_svg and not self._unshown:
                self.document.title = _collapsed("".join(self.pieces[start:]))[:MAX_FIELD]
            del self.pieces[start:]
        elif tag == "svg" and self._in_svg:
            self._in_svg -= 1

    def close(self) -> None:
        if self._anchor:
            self._end_anchor(self._anchor)

    def _end_anchor(self, link: Link) -> None:
        link.anchor = (_collapsed("".join(self.pieces[self._anchor_start :])) or _collapsed(self._alt))[:MAX_ANCHOR]
        self._anchor = None

    def _start_other(self, tag: str, attributes: Mapping[str, str]) -> None:
        href = attributes.get("href")
        if tag == "img":
            self._alt = self._alt or attributes.get("alt", "")
        elif tag == "link" and href is not None:
            self.relate(href, attributes.get("rel", ""))
        elif tag == "meta":
            self._meta(attributes)
        elif tag == "area" and href is not None:
            if link := self.refer(href, "link", attributes.get("rel")):
                link.anchor = link.anchor or _collapsed(attributes.get("alt", ""))[:MAX_ANCHOR]
        elif tag == "frame" and (source := attributes.get("src", "")).strip():
            self.refer(source, "frame")
        elif tag == "base" and self.base is None and not self._unshown:
            self.base = href
        elif tag == "html":
            self.document.lang = self.document.lang or attributes.get("lang") or attributes.get("xml:lang")
        elif tag == "svg":
            self._in_svg += 1

    def _meta(self, attributes: Mapping[str, str]) -> None:
        name, equiv = attributes.get("name", "").strip().lower(), attributes.get("http-equiv", "").strip().lower()
        content = attributes.get("content", "")
        if name == "description" and self.document.description is None:
            self.document.description = _collapsed(content)[:MAX_FIELD]
        elif name in ("robots", TOKEN):
            self.directives += directives(content)
        elif equiv == "refresh":
            self.refresh(content)
        elif equiv == "content-language":
            self.fallback = self.fallback or content

    def refresh(self, content: str) -> None:
        if match := _REFRESH.match(content):
            self.refer(match[1] or match[2] or match[3] or "#", "refresh")

    def relate(self, href: str, rel: str) -> None:
        relations = rel.lower().split()
        if "canonical" in relations:
            self.refer(href, "canonical")
        if not _PAGING.isdisjoint(relations):
            self.refer(href, "link", rel)

    def refer(self, href: str, kind: str, rel: str | None = None) -> Link | None:
        if "#" in href:
            href = href[: href.index("#") + 1]
        nofollow = rel is not None and "nofollow" in rel.lower().replace(",", " ").split()
        key = href if kind == "link" else (kind, href)
        link = self.references.get(key)
        if link is not None:
            link.nofollow &= nofollow
        elif len(self.references) < self._room:
            link = self.references[key] = Link(href, kind=kind, nofollow=nofollow)
        else:
            self.document.too_many_links = True
        return link


_TELLING = ("a", "area", "base", "frame", "html", "iframe", "link", "meta", "title")
_TEXT = f"""<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
    <output method="text" encoding="utf-8"/>
    <template match="{"|".join(_BLOCKS)}"><text>{_BREAK}</text><apply-templates/><text>{_BREAK}</text></template>
    <template match="{"|".join(_UNSHOWN)}"/>
    <template match="template[@shadowrootmode]"><apply-templates/></template>
</stylesheet>"""
_SPACING = bytes.maketrans(b"\t\n\v\f\r" + _BREAK.encode(), b"     \n")
_SPACES = re.compile(rb"  +")
_HARD_SPACE = re.compile("\xa0".encode())  # A pattern finds it four times as fast as bytes.replace does.


class Scanner:
    def __init__(self) -> None:
        self.events = Events()
        self._stream = etree.HTMLParser(target=cast(Any, self.events), encoding="utf-8", huge_tree=True)
        self._builder = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False)
        self._text_of = etree.XSLT(etree.XML(_TEXT))

    def scan(self, markup: bytes, max_tree_bytes: int = MAX_TREE_BYTES) -> str:
        """Tells `events` of a page in UTF-8, and returns its readable text."""
        root = etree.fromstring(limit_attributes(markup), self._builder) if len(markup) <= max_tree_bytes else None
        if root is None or self._builder.error_log.filter_from_fatals():
            etree.fromstring(markup, self._stream)
            text = "".join(self.events.pieces).encode()
        else:
            # What follows </html> is beside the root.
            for top in (root, *root.itersiblings()):
                self._visit(top)
            text = bytes(cast(Any, self._text_of(root.getroottree())))
        lines = _HARD_SPACE.sub(b" ", text).translate(_SPACING).split(b"\n")
        return _SPACES.sub(b" ", b"\n".join(filter(None, map(bytes.strip, lines)))).decode()

    def _visit(self, top: Any) -> None:
        """An element stands for its own attributes, since it has their `get`."""
        events, references = self.events, self.events.references
        for element in top.iter(_TELLING):
            tag = element.tag
            if tag == "a" and (href := element.get(b"href")) is not None:
                link = references.get(href[: href.find("#") + 1] or href)
                if link is not None and link.anchor and not link.nofollow:
                    continue
                if len(element):
                    self._replay(element)
                elif (link := events.refer(href, "link", element.get(b"rel"))) and not link.anchor:
                    link.anchor = _collapsed(element.text or "")[:MAX_ANCHOR]
            elif tag in ("title", "base") or (tag == "a" and element.get("xlink:href")):
                around = [each.tag for each in element.iterancestors("svg", *_UNSHOWN)]
                for name in around:
                    events.start(name, {})
                self._replay(element)
                for name in around:
                    events.end(name)
            elif tag != "a":
                events.start(tag, element)
                events.end(tag)

    def _replay(self, element: Any) -> None:
        events, tag = self.events, element.tag
        events.start(tag, element)
        events.data(element.text or "")
        for child in element:
            self._replay(child)
            events.data(child.tail or "")
        events.end(tag)
