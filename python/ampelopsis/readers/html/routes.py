"""Links to the views of an app, such as #/cart and #!cart. They are read only for hosts that are rendered."""

from collections.abc import Callable

from ampelopsis.model import Link
from ampelopsis.readers.document import MAX_ANCHOR, Document
from ampelopsis.readers.html import tree
from ampelopsis.web.urls import host_of, normalize, route_of


def add_links(document: Document, body: bytes, is_rendered: Callable[[str], bool], max_links: int) -> None:
    """Adds the page's links to routes, on the hosts that `is_rendered` accepts."""
    if b"#/" not in body and b"#!" not in body:
        return
    _, markup = tree.decode(body, f"text/html; charset={document.encoding}", document.base)
    found: dict[str, Link] = {}
    for element in (each for piece in tree.trees(markup) for each in piece.iter_elements(("a", "area"))):
        href = element.attr("href") or ""
        route = route_of(href)
        url = normalize(href, document.base, document.encoding) if route else None
        if not url or not is_rendered(host_of(url)):
            continue
        nofollow = document.nofollow or "nofollow" in (element.attr("rel") or "").lower().replace(",", " ").split()
        if first := found.get(url + route):
            first.nofollow &= nofollow
        elif len(document.links) + len(found) < max_links:
            found[url + route] = Link(
                url + route, anchor=" ".join(element.text.split())[:MAX_ANCHOR], nofollow=nofollow
            )
        else:
            document.too_many_links = True
            break
    document.links += found.values()
