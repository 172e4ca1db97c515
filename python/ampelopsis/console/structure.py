"""A picture of a site: what is within three clicks of one page, as a radial tree of bounded size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from starlette.responses import Response

from ampelopsis.console.context import RequestContext
from ampelopsis.console.problems import host_id
from ampelopsis.db import console_overview, console_urls
from ampelopsis.db.console_urls import UrlKey
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError

# For each ring, the most pages that it shows.
RINGS = (36, 130, 260)
RADIUS = 300


@dataclass
class Node:
    """A URL in the tree, with its position in the picture."""

    key: UrlKey
    url: str
    state: str
    title: str | None
    leads_to: list[UrlKey]
    children: list["Node"] = field(default_factory=list)
    # How many pages it is the first to reach, shown or not.
    reaches: int = 0
    depth: int = 0
    x: float = 0
    y: float = 0
    edge: str = ""

    def walk(self) -> Iterator["Node"]:
        """Yields this node and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def breadth(self) -> float:
        """The angle that it needs, in dots of the outer ring. Inner rings are shorter, and their dots larger."""
        return max(sum(child.breadth for child in self.children), (1, 5, 1.6, 1)[self.depth])


def _load(session: Session, keys: list[UrlKey], with_links: bool) -> dict[UrlKey, Node]:
    nodes = (
        Node((row.host_id, row.id), row.url, row.state, row.title, row.leads_to)
        for row in console_urls.linked_urls(session, keys, with_links=with_links)
    )
    return {node.key: node for node in nodes}


def build_tree(session: Session, key: UrlKey) -> Node | None:
    """Loads the tree around a URL, breadth first.

    The pages of a ring take turns to fill the next, so that no branch crowds out the rest.
    """
    ring = list(_load(session, [key], True).values())
    root, seen = next(iter(ring), None), {key}
    for depth, room in enumerate(RINGS, 1):
        offers = []
        for place, parent in enumerate(ring):
            fresh = [each for each in dict.fromkeys(parent.leads_to) if each not in seen]
            seen.update(fresh)
            parent.reaches = len(fresh)
            offers += [(turn, place, each) for turn, each in enumerate(fresh)]
        chosen = sorted(offers)[:room]
        nodes = _load(session, [each for *_, each in chosen], depth < len(RINGS))
        for _, place, each in chosen:
            if node := nodes.get(each):
                node.depth = depth
                ring[place].children.append(node)
        ring = [child for parent in ring for child in parent.children]
    return root


def _point(radius: float, angle: float) -> tuple[float, float]:
    return round(radius * math.sin(angle), 1), round(-radius * math.cos(angle), 1)


def _place(parent: Node, start: float, width: float, step: float) -> None:
    """Positions a node's descendants within the sector that begins at the angle `start`."""
    middle, share = start + width / 2, width / (sum(child.breadth for child in parent.children) or 1)
    for child in parent.children:
        span = share * child.breadth
        angle, bend = start + span / 2, (child.depth - 0.5) * step
        child.x, child.y = _point(child.depth * step, angle)
        controls = _point(bend, middle if parent.depth else angle), _point(bend, angle), (child.x, child.y)
        child.edge = f"M{parent.x},{parent.y}C" + " ".join(f"{x},{y}" for x, y in controls)
        _place(child, start, span, step)
        start += span


def structure(context: RequestContext) -> Response:
    """Draws the tree around a URL, or around a host's front page."""
    with context.console.reading() as crawl:
        session = crawl.connect()
        hosts = [each.name for each in console_overview.main_hosts(session, limit=6)]
        url, host = context.text("url"), context.text("host") or next(iter(hosts), "")
        if not url and host:
            url = console_urls.front_page(session, host_id(session, host)) or ""
        if not url:
            return context.render("welcome.html")
        why = crawl.why(url)
        found = console_urls.page(session, why.final_url or why.url, text_length=0)
        if not found or not (root := build_tree(session, (found.host_id, found.id))):
            raise UsageError("The crawl has not seen that URL. Choose a site under Sites.")
    nodes = list(root.walk())
    rings = max(node.depth for node in nodes)
    _place(root, 0, math.tau, RADIUS / max(rings, 1))
    return context.render(
        "structure.html",
        root=root,
        nodes=nodes,
        rings=[RADIUS * (n + 1) / rings for n in range(rings)],
        partial=any(node.reaches > len(node.children) for node in nodes),
        parent=next((step for step, _ in why.trail[-2:-1]), None),
        hosts=hosts,
    )
