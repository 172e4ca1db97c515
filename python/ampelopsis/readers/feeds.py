"""The links in a feed: RSS 0.9 to 2.0, RSS 1.0 (RDF) and Atom (RFC 4287), with its further pages (RFC 5005)."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ampelopsis.readers import xml_scanner
from ampelopsis.web.urls import normalize

_RSS_1 = ("http://purl.org/rss/1.0/", "http://my.netscape.com/rdf/simple/0.9/")
_RELATIONS = "http://www.iana.org/assignments/relation/"
_FURTHER = ("next", "prev-archive")
# No link lies deeper than rss, channel, item, link.
_MAX_DEPTH = 4
_MAX_BASE = 8192


class Listed(NamedTuple):
    """A URL that a feed or a sitemap gives: a page, another sitemap, or the feed's next page."""

    kind: Literal["page", "sitemap", "next"]
    url: str
    lastmod: str | None = None


@dataclass(slots=True)
class _Element:
    tag: str
    base: str
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass
class _Entry:
    links: list[str] = field(default_factory=list)
    # What stands in if it has no link.
    permalink: str | None = None
    updated: str | None = None


def is_feed(start: str) -> bool:
    root = xml_scanner.root_name(start)
    return root in ("rss", "feed") or (root == "rdf" and any(name in start for name in _RSS_1))


def read(markup: str, url: str) -> Iterator[Listed]:
    """Yields each entry's page, and not its enclosures, comments or source."""
    entry = _Entry()
    for parent, element, text in _elements(markup, url):
        prefix, _, name = element.tag.rpartition(":")
        parent_prefix, _, within = parent.rpartition(":")
        href, rel = element.attributes.get("href"), element.attributes.get("rel", "alternate")
        rel = rel.strip().lower().removeprefix(_RELATIONS)
        if within in ("item", "entry"):
            if name == "link" and href is not None:
                entry.links += _resolved(href, element.base) if rel == "alternate" else ()
            elif name == "link" and prefix == parent_prefix:
                entry.links += _resolved(text, element.base)
            elif name == "guid" and element.attributes.get("ispermalink", "true").lower() == "true":
                entry.permalink = text
            elif name == "updated":
                entry.updated = text.strip()[:100]
        elif name in ("item", "entry"):
            # Many a guid is only a number, so it is not resolved.
            permalink = entry.permalink or element.attributes.get("rdf:about", "")
            for link in entry.links or _resolved(permalink, "about:blank"):
                yield Listed("page", link, entry.updated)
            entry = _Entry()
        elif within in ("feed", "channel") and name == "link" and href and rel in _FURTHER:
            yield from (Listed("next", link) for link in _resolved(href, element.base))


def _resolved(reference: str, base: str) -> list[str]:
    url = reference.strip() and xml_scanner.UNKNOWN not in reference and normalize(reference.strip(), base)
    return [url] if url else []


def _elements(markup: str, url: str) -> Iterator[tuple[str, _Element, str]]:
    """Yields each element as it ends, with its parent's tag and its last text. An end tag closes all within it."""
    stack = [_Element("", url)]
    opened: Counter[str] = Counter()
    for tag, written, text in xml_scanner.tags(markup):
        if written is None:
            while opened[tag]:
                element = stack.pop()
                opened[element.tag] -= 1
                if element.tag == tag:
                    yield stack[-1].tag, element, text
                    break
        elif len(stack) <= _MAX_DEPTH:
            attributes, base = xml_scanner.attributes(written), stack[-1].base
            if "xml:base" in attributes:
                base = (normalize(attributes["xml:base"], base) or base)[:_MAX_BASE]
            stack.append(_Element(tag, base, attributes))
            opened[tag] += 1
    # The entry in which a file was cut.
    while len(stack) > 1:
        element = stack.pop()
        yield stack[-1].tag, element, ""
