"""Where the dots and lines of a tree go, when each level is a ring."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ampelopsis.console.click_tree import Node, Ring

RADIUS = 300
# The most dots on the second ring and on the third.
ROOM = (260, 400)
# For the centre and each ring, the radius of a dot that is not crowded.
DOT_SIZES = (11, 8, 6, 5)


@dataclass
class Dot:
    """A node in the picture. `edge` is the SVG path to it from its parent."""

    node: Node
    children: list["Dot"] = field(default_factory=list)
    x: float = 0
    y: float = 0
    size: float = DOT_SIZES[0]
    edge: str = ""

    def walk(self) -> Iterator["Dot"]:
        """Yields this dot and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()


def lay_out(centre: Node, branches: list[Node], outer: list[Ring]) -> tuple[list[Dot], list[float]]:
    """Places the centre, these branches, and what there is room for beyond them. Also gives the rings' radii."""
    root = Dot(centre, [Dot(node) for node in branches])
    levels = [root.children]
    for ring, room in zip(outer, ROOM, strict=False):
        if level := _sample(ring, levels[-1], room):
            levels.append(level)
    # A first ring with many dots needs more than its even share of the radius.
    first = min(max(RADIUS / len(levels), len(branches) * 1.5), RADIUS - 55 * (len(levels) - 1))
    radii = [0, *(first + (RADIUS - first) * n / max(len(levels) - 1, 1) for n in range(len(levels)))]
    if len(levels) == 1:
        radii[1] = RADIUS
    for clicks, level in enumerate(levels, 1):
        for dot in level:
            dot.size = round(max(min(DOT_SIZES[clicks], 2 * radii[clicks] / len(level)), 2.2), 1)
    _place(root, 0, math.tau, radii)
    return list(root.walk()), radii[1:]


def _sample(ring: Ring, parents: list[Dot], room: int) -> list[Dot]:
    """Hangs dots for a ring's nodes from their parents. Each keeps its share, so a big section looks big."""
    dots = {dot.node: dot for dot in parents}
    # Those that lead further go first, or the next ring might have nothing to hang from.
    nodes = sorted(ring.nodes, key=lambda node: not node.leads_to)
    family = [(node.parent, node) for node in nodes if node.parent in dots]
    sizes, taken = Counter(parent for parent, _ in family), Counter[Node]()
    turns = []
    for parent, node in family:
        turns.append((taken[parent] / sizes[parent], dots[parent], Dot(node)))
        taken[parent] += 1
    chosen = sorted(turns, key=lambda turn: turn[0])[:room]
    for _, above, dot in chosen:
        above.children.append(dot)
    return [dot for *_, dot in chosen]


def _breadth(dot: Dot, radii: list[float]) -> float:
    """The angle that a dot and all below it need."""
    return max(sum(_breadth(child, radii) for child in dot.children), dot.size / radii[dot.node.clicks])


def _point(radius: float, angle: float) -> tuple[float, float]:
    return round(radius * math.sin(angle), 1), round(-radius * math.cos(angle), 1)


def _place(parent: Dot, start: float, width: float, radii: list[float]) -> None:
    """Positions a dot's descendants within the sector that begins at the angle `start`."""
    breadths = [_breadth(child, radii) for child in parent.children]
    middle, share = start + width / 2, width / (sum(breadths) or 1)
    for child, breadth in zip(parent.children, breadths, strict=True):
        clicks, span = child.node.clicks, share * breadth
        angle, bend = start + span / 2, (radii[clicks - 1] + radii[clicks]) / 2
        child.x, child.y = _point(radii[clicks], angle)
        controls = _point(bend, middle if clicks > 1 else angle), _point(bend, angle), (child.x, child.y)
        child.edge = f"M{parent.x},{parent.y}C" + " ".join(f"{x},{y}" for x, y in controls)
        _place(child, start, span, radii)
        start += span
