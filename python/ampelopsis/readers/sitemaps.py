"""Sitemaps: XML, indexes, feeds and plain text, zipped or not."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from w3lib.encoding import html_to_unicode

from ampelopsis.readers import feeds, xml_scanner
from ampelopsis.readers.feeds import Listed
from ampelopsis.web.urls import normalize

MAX_SIZE = 50 * 2**20
MAX_URLS = 100_000

_GZIP = b"\x1f\x8b"
# It is unzipped this much at a time, so that damage costs little of what came before it.
_STEP = 512
_START = 4096
_ROOT = re.compile(r"<(?:[\w.-]+:)?(?:urlset|sitemapindex)[\s>]")
_HTML = re.compile(rb"<(?:!doctype html|html|head|body|a href)\b", re.IGNORECASE)
_ENTRY = re.compile(rb"<(?:[\w.-]+:)?(?:urlset|sitemapindex|loc|rss|feed|channel)[\s>]", re.IGNORECASE)


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    # Where a feed goes on.
    next_pages: list[str] = field(default_factory=list)
    too_many: bool = False
    # Its gzip stream stops short or is damaged, and this is what came before.
    cut: bool = False
    # By URL, as written.
    lastmods: dict[str, str] = field(default_factory=dict)


def _gunzip(body: bytes, limit: int) -> tuple[bytes, bool]:
    """Every member as far as it goes, or until `limit` is passed; and whether the last one ended."""
    data, position = bytearray(), 0
    while body.startswith(_GZIP, position):
        member = zlib.decompressobj(31)
        while not member.eof:
            if len(data) > limit or not (step := body[position : position + _STEP]):
                return bytes(data), False
            try:
                data += member.decompress(step)
            except zlib.error:
                return bytes(data), False
            position += len(step) - len(member.unused_data)
    return bytes(data), True


def _unzipped(body: bytes, limit: int) -> tuple[bytes, bool]:
    whole = True
    for _ in range(2):  # Some servers zip a .gz again and do not say so.
        if body.startswith(_GZIP):
            body, ended = _gunzip(body, limit)
            whole &= ended
    return body, whole


def _start(body: bytes) -> str:
    return html_to_unicode(None, _unzipped(body, _START)[0][:_START])[1]


def looks_like_one(body: bytes) -> bool:
    """Whether it starts as an XML sitemap or an index does."""
    return bool(_ROOT.search(_start(body)))


def is_feed(body: bytes) -> bool:
    return feeds.is_feed(_start(body))


def is_any_kind(body: bytes) -> bool:
    """Whether it starts as a sitemap, a feed or a list of URLs, and so is no error message."""
    start = _start(body)
    return bool(_ROOT.search(start)) or feeds.is_feed(start) or start.lstrip().startswith(("http://", "https://"))


def is_html(body: bytes) -> bool:
    """By its start, since servers label real sitemaps as HTML too."""
    return bool(_HTML.search(body, 0, _START)) and not _ENTRY.search(body, 0, 65536)


def read(body: bytes, url: str) -> Sitemap:
    """Raises ValueError if none of it can be unzipped, or it is too large when it is."""
    body, whole = _unzipped(body, MAX_SIZE)
    if not (body or whole):
        raise ValueError("the sitemap is not valid gzip")
    if len(body) > MAX_SIZE:
        raise ValueError(f"the sitemap is over the limit of {MAX_SIZE:,} bytes")
    text = html_to_unicode(None, body)[1]
    if feeds.is_feed(text):
        entries = feeds.read(text, url)
    elif text.lstrip().startswith("<") or _ROOT.search(text, 0, _START):
        entries = _xml_entries(text, url)
    else:
        entries = _text_entries(text if whole else text[: text.rfind("\n") + 1], url)
    sitemap = Sitemap(cut=not whole)
    lists = {"page": sitemap.pages, "sitemap": sitemap.sitemaps, "next": sitemap.next_pages}
    for count, entry in enumerate(entries):
        if count == MAX_URLS:
            sitemap.too_many = True
            break
        lists[entry.kind].append(entry.url)
        if entry.lastmod:
            sitemap.lastmods[entry.url] = entry.lastmod
    return sitemap


def _location(reference: str, base: str) -> str | None:
    reference = reference.strip()
    is_usable = xml_scanner.UNKNOWN not in reference and reference[:6].lower().startswith(("http:", "https:", "/"))
    return normalize(reference, base) if is_usable else None


def _text_entries(text: str, base: str) -> Iterator[Listed]:
    return (Listed("page", url) for line in re.finditer(r"[^\r\n]+", text) if (url := _location(line[0], base)))


def _xml_entries(markup: str, base: str) -> Iterator[Listed]:
    """An entry ends where the next begins. Its location has its own prefix, so an image's is not taken for it."""
    entry: Listed | None = None
    wanted = opened = ""
    lastmod, is_index = None, False
    for tag, written, text in xml_scanner.tags(markup):
        prefix, colon, name = tag.rpartition(":")
        starts_entry = written is not None and name in ("url", "sitemap")
        is_location = written is None and tag == opened == wanted
        if entry and (starts_entry or is_location):
            yield entry._replace(lastmod=lastmod)
            entry = None
        if starts_entry:
            wanted, lastmod, is_index = f"{prefix}{colon}loc", None, name == "sitemap"
        elif is_location and (url := _location(text, base)):
            entry = Listed("sitemap" if is_index else "page", url)
        elif written is None and tag == opened and name == "lastmod":
            lastmod = text.strip()[:100]
        opened = "" if written is None else tag
    if entry:
        yield entry._replace(lastmod=lastmod)
