"""Links to the views of an app, such as #/cart and #!cart. They are read only for hosts that are rendered."""

from collections.abc import Callable

from lxml import etree
from w3lib.encoding import html_to_unicode

from ampelopsis.model import Link
from ampelopsis.readers.document import Document
from ampelopsis.readers.html.attributes import limit_attributes
from ampelopsis.readers.html.markup import MAX_ANCHOR
from ampelopsis.web.urls import host_of, normalize, route_of


def add_links(document: Document, body: bytes, is_rendered: Callable[[str], bool], max_links: int) -> None:
    """Adds the page's links to routes, on the hosts that `is_rendered` accepts."""
    if b"#/" not in body and b"#!" not in body:
        return
    markup = html_to_unicode(f"text/html; charset={document.encoding}", body)[1]
    root = etree.fromstring(limit_attributes(markup.encode()), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    found: dict[str, Link] = {}
    for element in () if root is None else root.iter("a", "area"):
        href = element.get("href", "")
        route = route_of(href)
        url = normalize(href, document.base, document.encoding) if route else None
        if not url or not is_rendered(host_of(url)):
            continue
        nofollow = document.nofollow or "nofollow" in element.get("rel", "").lower().replace(",", " ").split()
        if first := found.get(url + route):
            first.nofollow &= nofollow
        elif len(document.links) + len(found) < max_links:
            text = etree.tostring(element, method="text", encoding="unicode", with_tail=False)
            found[url + route] = Link(url + route, anchor=" ".join(text.split())[:MAX_ANCHOR], nofollow=nofollow)
        else:
            document.too_many_links = True
            break
    document.links += found.values()
