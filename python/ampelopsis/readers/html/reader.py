"""What an HTML page says: its links, its metadata and its readable text."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping

from w3lib.encoding import html_to_unicode

from ampelopsis.model import Link
from ampelopsis.readers.document import Document
from ampelopsis.readers.html.markup import Scanner
from ampelopsis.web.http import header_url
from ampelopsis.web.urls import folder_of, normalize

MAX_LINK_BYTES = 16_000_000

_LINK_HEADER = re.compile(r"""<([^<>]*)>[^<\n]*?;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))""", re.IGNORECASE)
_IMAGE = re.compile(rb"""<img\s[^<>]{0,1000}?\bsrc\s*=\s*["']?([^"'\s<>?;]*)""", re.IGNORECASE)


def image_paths(body: bytes) -> list[str]:
    """Enough to tell two pages apart by their pictures. Queries are left out: there they mostly count visits."""
    return [path.decode("latin-1") for path in _IMAGE.findall(body)]


class HtmlReader:
    """Reads one page after another. It remembers how references resolved, since pages share most."""

    def __init__(self) -> None:
        self._scanner = Scanner()
        self._events = self._scanner.events
        self._resolved: dict[str, dict[str, str | None]] = {}
        self._remembered = 0

    def read(self, url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
        events = self._events
        events.reset(2 * max_links)
        encoding, markup = html_to_unicode(headers.get("content-type"), body, url=url)
        events.document.text = ""
        if markup and not markup.isspace():
            is_clean = encoding == "utf-8" and "\ufffd" not in markup and not body.startswith(BOM_UTF8)
            events.document.text = self._scanner.scan(body if is_clean else markup.encode())
        if "refresh" in headers:
            events.refresh(header_url(headers["refresh"]))
        for href, quoted, bare in _LINK_HEADER.findall(headers.get("link", "")):
            if target := normalize(header_url(href), url):
                events.relate(target, quoted or bare)

        document = events.document
        lang = document.lang or events.fallback or headers.get("content-language", "")
        document.lang = lang.partition(",")[0].strip()[:100] or None
        self._resolve(url, encoding, max_links)
        document.obey(events.directives)
        events.reset(0)
        return document

    def _resolve(self, url: str, encoding: str, max_links: int) -> None:
        events, document = self._events, self._events.document
        base = (events.base and normalize(events.base, url, encoding)) or url
        document.base, document.encoding = base, encoding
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
                first.nofollow &= link.nofollow
                continue
            room -= len(target)
            if len(distinct) >= max_links or room < 0:
                document.too_many_links = True
                break
            link.url = target
            distinct[key] = link
            if link.kind == "canonical":
                document.canonical = document.canonical or target
        document.links = list(distinct.values())


_idle: list[HtmlReader] = []


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    """Reads a page with an idle HtmlReader. One that is interrupted is not used again."""
    reader = _idle.pop() if _idle else HtmlReader()
    document = reader.read(url, headers, body, max_links)
    _idle.append(reader)
    return document
