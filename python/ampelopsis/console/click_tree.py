"""What is within a few clicks of a page on its own host, found breadth first. A redirect is no click.

Only so many links are read. So the last ring may lack URLs, and then says so; but every URL is on its true ring.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ampelopsis.db import console_structure
from ampelopsis.db.console_structure import ClickTarget, UrlKey
from ampelopsis.db.session import Session

CLICKS = 3
# For each ring: the most links that are read, and the most new URLs that are looked up. One page is always read whole.
MAX_LINKS = 100_000
MAX_URLS = 10_000


@dataclass(eq=False)
class Node:
    """A URL, at its fewest clicks from the centre."""

    page: ClickTarget
    clicks: int = 0
    # Of the pages one ring in that link to it, the one that it is drawn under.
    parent: "Node | None" = None
    # How many URLs of the next ring it links to, whichever page they are drawn under. None if its links were not read.
    leads_to: int | None = None

    def ancestors(self) -> list["Node"]:
        """The way here from the centre, without this node."""
        return [*self.parent.ancestors(), self.parent] if self.parent else []


@dataclass
class Ring:
    """The URLs at one number of clicks. If not `is_whole`, there may be more of them."""

    nodes: list[Node] = field(default_factory=list)
    is_whole: bool = True


def rings(session: Session, host_id: int, centre: Node) -> Iterator[Ring]:
    """Yields the rings around a page, from the first outwards, until one is empty or not whole."""
    ring, nodes = Ring([centre]), {centre.page.id: centre}
    # By the id of each URL that a link names. None if it leads off the host.
    ends: dict[int, ClickTarget | None] = {centre.page.id: centre.page}
    for clicks in range(1, CLICKS + 1):
        pages = [node for node in ring.nodes if node.page.is_stored]
        links = _read_links(session, host_id, pages, ends)
        ring = Ring(is_whole=len(links) == len(pages))
        for source, targets in zip(pages, links, strict=False):
            source.leads_to = 0
            for target in targets:
                if (node := nodes.get(target.id)) is None:
                    node = nodes[target.id] = Node(target, clicks, source)
                    ring.nodes.append(node)
                if node.clicks == clicks:
                    source.leads_to += 1
                    if node.parent and _nearness(source, node) > _nearness(node.parent, node):
                        node.parent = source
        if ring.nodes or not ring.is_whole:
            yield ring
        if not (ring.nodes and ring.is_whole):
            return


def _read_links(
    session: Session, host_id: int, pages: list[Node], ends: dict[int, ClickTarget | None]
) -> list[list[ClickTarget]]:
    """Where each page's links end, for as many of the pages as the limits allow. It adds to `ends`."""
    read: list[list[UrlKey]] = []
    unknown: set[UrlKey] = set()
    for keys in console_structure.clicks(session, host_id, [node.page.id for node in pages], max_links=MAX_LINKS):
        fresh = {key for key in keys if key[1] not in ends} - unknown
        if read and len(unknown) + len(fresh) > MAX_URLS:
            break
        unknown |= fresh
        read.append(keys)
    found = console_structure.destinations(session, host_id, sorted(unknown))
    ends |= {url_id: found.get(url_id) for _, url_id in unknown}
    return [list({end.id: end for _, url_id in keys if (end := ends[url_id])}.values()) for keys in read]


def _nearness(source: Node, target: Node) -> int:
    """How long a folder of the source the target is in. So a section's pages hang from it, and not from a site map."""
    folder = source.page.url.rpartition("/")[0] + "/"
    return len(folder) if target.page.url.startswith(folder) else 0
