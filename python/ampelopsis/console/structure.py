"""A picture of a site: what is within three clicks of one page, as a radial tree of bounded size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from starlette.responses import Response

from ampelopsis.console.context import Visit
from ampelopsis.console.problems import host_id
from ampelopsis.db.session import Session
from ampelopsis.errors import UsageError

Key = tuple[int, int]
# For each ring, the most pages that it shows.
RINGS = (36, 130, 260)
RADIUS = 300


@dataclass
class Node:
    key: Key
    url: str
    state: str
    title: str | None
    leads_to: list[Key]
    children: list["Node"] = field(default_factory=list)
    # How many pages it is the first to reach, shown or not.
    reaches: int = 0
    depth: int = 0
    x: float = 0
    y: float = 0
    edge: str = ""

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def breadth(self) -> float:
        """The angle that it needs, in dots of the outer ring. Inner rings are shorter, and their dots larger."""
        return max(sum(child.breadth for child in self.children), (1, 5, 1.6, 1)[self.depth])


def _load(session: Session, keys: list[Key], with_links: bool) -> dict[Key, Node]:
    nodes = {}
    rows = session.rows("console_nodes", [key[0] for key in keys], [key[1] for key in keys], with_links)
    for host, url_id, url, state, to_host, to_id, title, targets in rows:
        leads_to = [(to_host, to_id)] if to_id else [(host, target) for target in targets]
        nodes[host, url_id] = Node((host, url_id), url, state, title, leads_to)
    return nodes


def grow(session: Session, key: Key) -> Node | None:
    """Breadth first. The pages of a ring take turns to fill the next, so that no branch crowds out the rest."""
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
    middle, share = start + width / 2, width / (sum(child.breadth for child in parent.children) or 1)
    for child in parent.children:
        span = share * child.breadth
        angle, bend = start + span / 2, (child.depth - 0.5) * step
        child.x, child.y = _point(child.depth * step, angle)
        controls = _point(bend, middle if parent.depth else angle), _point(bend, angle), (child.x, child.y)
        child.edge = f"M{parent.x},{parent.y}C" + " ".join(f"{x},{y}" for x, y in controls)
        _place(child, start, span, step)
        start += span


def structure(visit: Visit) -> Response:
    with visit.console.reading() as crawl:
        session = crawl.connect()
        hosts = [each["name"] for each in session.dicts("console_main_hosts", 6)]
        url, host = visit.text("url"), visit.text("host") or next(iter(hosts), "")
        if not url and host:
            url = next((row[0] for row in session.rows("console_front_page", host_id(session, host))), "")
        if not url:
            return visit.render("welcome.html")
        why = crawl.why(url)
        found = session.rows("console_page", why.final_url or why.url, 0)
        if not found or not (root := grow(session, found[0][:2])):
            raise UsageError("The crawl has not seen that URL. Choose a site under Sites.")
    nodes = list(root.walk())
    rings = max(node.depth for node in nodes)
    _place(root, 0, math.tau, RADIUS / max(rings, 1))
    return visit.render(
        "structure.html",
        root=root,
        nodes=nodes,
        rings=[RADIUS * (n + 1) / rings for n in range(rings)],
        partial=any(node.reaches > len(node.children) for node in nodes),
        parent=next((step for step, _ in why.trail[-2:-1]), None),
        hosts=hosts,
    )
