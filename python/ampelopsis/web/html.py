"""What an HTML page says: its links, its metadata and its readable text.

The parser builds no tree. libxml2's trees stop at a depth of 2048 and hide what follows </html>;
its stream of events does neither, and needs little memory.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from lxml import etree
from w3lib.encoding import html_to_unicode

from ampelopsis.model import Link
from ampelopsis.web.http import header_url
from ampelopsis.web.robots import TOKEN
from ampelopsis.web.urls import folder_of, normalize

MAX_ANCHOR = 500
MAX_FIELD = 2000
MAX_LINK_BYTES = 16_000_000

_BREAK = "\0"  # The parser replaces every NUL in a page.
_BLOCKS = frozenset(
    "address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol optgroup option p "
    "pre section select summary table tbody td textarea tfoot th thead tr ul xmp".split()
)
_UNSHOWN = frozenset(("script", "style", "title", "template", "iframe", "noembed", "noframes"))
_OTHERS = frozenset(("a", "area", "base", "frame", "html", "img", "link", "meta", "svg"))
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.IGNORECASE | re.DOTALL)
_LINK_HEADER = re.compile(r"""<([^<>]*)>[^<\n]*?;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))""", re.IGNORECASE)
_PAGING = {"next", "prev", "previous"}
_VALUED_DIRECTIVES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


@dataclass(slots=True)
class Document:
    title: str | None = None
    description: str | None = None
    lang: str | None = None
    canonical: str | None = None
    text: str = ""
    noindex: bool = False
    links: list[Link] = field(default_factory=list)
    too_many_links: bool = False


def _collapsed(text: str) -> str:
    return " ".join(text.replace(_BREAK, " ").split())


class _Events:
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
            self._unshown.append(len(self.pieces))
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
        elif tag == "frame" and attributes.get("src", "").strip():
            self.refer(attributes["src"], "frame")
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
            self.directives += content.lower().replace(",", " ").split()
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


def header_directives(headers: Mapping[str, str]) -> list[str]:
    """What X-Robots-Tag tells all crawlers, or this one."""
    found: list[str] = []
    for line in headers.get("x-robots-tag", "").lower().split("\n"):
        applies = True
        for part in line.split(","):
            agent, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and agent not in _VALUED_DIRECTIVES and " " not in agent:
                applies, part = agent == TOKEN, rest
            if applies:
                found += part.split()
    return found


class Reader:
    """Reads one page after another. It remembers how references resolved, since pages share most."""

    def __init__(self) -> None:
        self._events = _Events()
        self._parser = etree.HTMLParser(target=cast(Any, self._events), encoding="utf-8", huge_tree=True)
        self._resolved: dict[str, dict[str, str | None]] = {}
        self._remembered = 0

    def read(self, url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
        events = self._events
        events.reset(2 * max_links)
        encoding, markup = html_to_unicode(headers.get("content-type"), body, url=url)
        if markup and not markup.isspace():
            etree.fromstring(markup.encode(), self._parser)
        if "refresh" in headers:
            events.refresh(header_url(headers["refresh"]))
        for href, quoted, bare in _LINK_HEADER.findall(headers.get("link", "")):
            if target := normalize(header_url(href), url):
                events.relate(target, quoted or bare)

        document = events.document
        lang = document.lang or events.fallback or headers.get("content-language", "")
        document.lang = lang.partition(",")[0].strip()[:100] or None
        directives = events.directives + header_directives(headers) if "x-robots-tag" in headers else events.directives
        document.noindex = "noindex" in directives or "none" in directives
        self._resolve(url, encoding, max_links, "nofollow" in directives or "none" in directives)
        blocks = " ".join("".join(events.pieces).split()).split(_BREAK)
        document.text = "\n".join(filter(None, map(str.strip, blocks)))
        events.reset(0)
        return document

    def _resolve(self, url: str, encoding: str, max_links: int, nofollow: bool) -> None:
        events, document = self._events, self._events.document
        base = (events.base and normalize(events.base, url, encoding)) or url
        if self._remembered > 4_000_000:
            self._resolved, self._remembered = {}, 0
        known = self._resolved.setdefault(folder := folder_of(base), {})
        self._remembered += len(folder) + 100
        distinct: dict[str | tuple[str, str], Link] = {}
        room = MAX_LINK_BYTES
        for link in events.references.values():
            href = link.url
            target = known.get(href)
            if target is None:
                target = normalize(href, base, encoding)
                if target is None or (target == url and href.strip() == "#"):
                    continue
                # Other references may depend on more of the base than its folder, or on the encoding.
                if href.isascii() and href[:1] > " " and href[0] not in "?#" and (":" not in href or "://" in href[:8]):
                    known[href] = target
                    self._remembered += len(target) + 60
            key = target if link.kind == "link" else (link.kind, target)
            if first := distinct.get(key):
                first.anchor = first.anchor or link.anchor
                first.nofollow &= link.nofollow or nofollow
                continue
            room -= len(target)
            if len(distinct) >= max_links or room < 0:
                document.too_many_links = True
                break
            link.url = target
            link.nofollow |= nofollow
            distinct[key] = link
            if link.kind == "canonical":
                document.canonical = document.canonical or target
        document.links = list(distinct.values())
