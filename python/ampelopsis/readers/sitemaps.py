"""Sitemaps: XML, indexes, RSS and Atom feeds and plain text, zipped or not.

They are scanned, not parsed. An XML parser stops at the first bare ampersand or, told to recover,
mangles the URL; a scanner loses nothing, and knows no entity that a file could define.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from w3lib.encoding import html_to_unicode

from ampelopsis.web.urls import normalize

MAX_SIZE = 50 * 2**20
MAX_URLS = 100_000

_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)|<(?P<end>/?)(?P<tag>[\w.:-]++)(?P<attributes>[^<>]*+)>",
    re.DOTALL,
)
_REFERENCE = re.compile(r"&(?:#([0-9]{1,7})|#x([0-9a-fA-F]{1,6})|(\w+));")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_ROOT = re.compile(r"<(?:[\w.-]+:)?(?:urlset|sitemapindex)[\s>]")
_HTML = re.compile(rb"<(?:!doctype html|html|head|body|a href)\b", re.IGNORECASE)
_ENTRY = re.compile(rb"<(?:[\w.-]+:)?(?:urlset|sitemapindex|loc|rss|feed)[\s>]", re.IGNORECASE)
_HREF = re.compile(r"""\bhref\s*=\s*(["'])(.*?)\1""")
_OTHER_REL = re.compile(r"""\brel\s*=\s*["'](?!alternate)""")
_UNKNOWN = "\0"


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    too_many: bool = False
    # By URL, as written.
    lastmods: dict[str, str] = field(default_factory=dict)


def _unzipped(body: bytes, limit: int) -> bytes:
    for _ in range(2):  # Some servers zip a .gz again and do not say so.
        if body.startswith(b"\x1f\x8b"):
            body = zlib.decompressobj(31).decompress(body, limit)
    return body


def looks_like_one(body: bytes) -> bool:
    try:
        return bool(_ROOT.search(_unzipped(body, 4096)[:4096].decode("latin-1")))
    except zlib.error:
        return False


def is_html(body: bytes) -> bool:
    """By its start, since servers label real sitemaps as HTML too."""
    return bool(_HTML.search(body, 0, 4096)) and not _ENTRY.search(body, 0, 65536)


def read(body: bytes, url: str) -> Sitemap:
    """Raises ValueError if it cannot be unzipped, or is too large when it is."""
    try:
        body = _unzipped(body, MAX_SIZE + 1)
    except zlib.error:
        raise ValueError("the sitemap is not valid gzip") from None
    if len(body) > MAX_SIZE:
        raise ValueError(f"the sitemap is over the limit of {MAX_SIZE:,} bytes")
    text = html_to_unicode(None, body)[1]
    is_xml = text.lstrip().startswith("<") or _ROOT.search(text, 0, 4096)
    sitemap = Sitemap()
    target = lastmod = None
    for parent, reference in _xml_entries(text) if is_xml else _text_entries(text):
        reference = reference.strip()
        if parent == "entry-start":
            target = lastmod = None
            continue
        if parent == "lastmod":
            lastmod = reference[:100]
            if target:
                sitemap.lastmods[target] = lastmod
            continue
        if _UNKNOWN in reference or not reference[:6].lower().startswith(("http:", "https:", "/")):
            continue
        if len(sitemap.pages) + len(sitemap.sitemaps) >= MAX_URLS:
            sitemap.too_many = True
            break
        if target := normalize(reference, url):
            (sitemap.sitemaps if parent == "sitemap" else sitemap.pages).append(target)
            if lastmod:
                sitemap.lastmods[target] = lastmod
    return sitemap


def _text_entries(text: str) -> Iterator[tuple[str, str]]:
    return (("url", line[0]) for line in re.finditer(r"[^\r\n]+", text))


def _xml_entries(text: str) -> Iterator[tuple[str, str]]:
    """Yields "entry-start", the kind of the entry with its location, and "lastmod". An image's location is not one."""
    entry = wanted = ""
    pieces: list[str] | None = None
    position = 0
    for match in _MARKUP.finditer(text):
        if pieces is not None:
            pieces += (_unescaped(text[position : match.start()]), match["cdata"] or "")
        position = match.end()
        if not match["tag"]:
            continue
        tag = match["tag"].lower()
        prefix, colon, name = tag.rpartition(":")
        if pieces is not None:
            if match["end"] and tag == wanted:
                yield entry, "".join(pieces)
            elif match["end"] and name == "lastmod":
                yield name, "".join(pieces)
            pieces = None
        if match["end"]:
            continue
        if name in ("url", "sitemap", "item", "entry"):
            entry, wanted = name, prefix + colon + ("loc" if name in ("url", "sitemap") else "link")
            yield "entry-start", ""
        elif tag == wanted and entry == "entry":
            if (href := _HREF.search(match["attributes"])) and not _OTHER_REL.search(match["attributes"]):
                yield entry, _unescaped(href[2])
        elif tag == wanted or name == "lastmod":
            pieces = []


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[3]:
            return _ENTITIES.get(match[3], _UNKNOWN)
        code = int(match[1]) if match[1] else int(match[2], 16)
        return chr(code) if code <= 0x10FFFF else _UNKNOWN

    return _REFERENCE.sub(character, text)
