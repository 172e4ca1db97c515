"""A page cut into blocks of text, and the boxes that hold them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from turbohtml import Element, Node, Text

Array = NDArray[Any]

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BOXES = frozenset(
    (
        *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl", "dt"),
        *("fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "legend", "li", "main", "menu"),
        *("nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
        *HEADINGS,
    )
)
_UNCUT = frozenset(("pre", *HEADINGS))


class PageBlocks:
    """A block is a run of text and inline elements. A box is a block-level element, or an element that holds one.

    Both are numbered in the order of the page, and box 0 is the body. A box holds the blocks from its `start` to
    before its `end`, so a sum over a box is a difference of two running sums, however deep the tree is.
    """

    def __init__(self, body: Element) -> None:
        self.elements = [body]
        self.tags = ["body"]
        self.texts: list[str] = []
        self.nodes: list[list[Node]] = []
        # The runs without text, such as a picture: each with its box, and the number of the next block.
        self.blanks: list[tuple[list[Node], int, int]] = []
        parents, starts, ends = [0], [0], [0]
        owners: list[int] = []
        linked: list[int] = []
        holders, linking = _ancestors(body, _BOXES), _ancestors(body, ("a",))
        stack: list[tuple[int, Iterator[Node], bool]] = [(0, iter(body), False)]
        while stack:
            box, children, in_link = stack[-1]
            cut = self.tags[box] not in _UNCUT
            run: list[Node] = []
            parts, link_size, inline, inner = [], 0, False, None
            for node in children:
                if type(node) is Text:
                    parts.append(node.data)
                elif type(node) is Element:
                    tag = node.tag
                    if cut and (tag in _BOXES or node in holders):
                        inner = node
                        break
                    parts.append(text := " " if tag == "br" else node.text)
                    inline = True
                    if tag == "a":
                        link_size += len(" ".join(text.split()))
                    elif node in linking:
                        link_size += sum(len(" ".join(link.text.split())) for link in node.iter_elements("a"))
                run.append(node)
            if parts and (text := " ".join("".join(parts).split())):
                self.texts.append(text)
                self.nodes.append(run)
                owners.append(box)
                linked.append(len(text) if in_link else min(link_size, len(text)))
            elif inline:
                self.blanks.append((run, box, len(owners)))
            if inner is None:
                ends[box] = len(owners)
                stack.pop()
            else:
                stack.append((len(parents), iter(inner), in_link or tag == "a"))
                self.elements.append(inner)
                self.tags.append(tag)
                parents.append(box)
                starts.append(len(owners))
                ends.append(0)
        self.parent, self.start, self.end = np.array(parents), np.array(starts), np.array(ends)
        self.box = np.array(owners, dtype=int)
        self.size = np.array([len(text) for text in self.texts], dtype=float)
        self.linked = np.array(linked, dtype=float)
        self.tag = np.array([tag[:12] for tag in self.tags])
        # For each box: its class, id, role and itemprop.
        self.names = [_names(element) for element in self.elements]
        # For each block: the tag and class of the first inline element.
        self.leads = [_lead(run) for run in self.nodes]
        self.metas = _metas(body)
        self.wider = _wider(parents, (self.end - self.start).tolist())
        # For each block: the smallest box that holds it and another block.
        self.group = np.where((self.end - self.start)[self.box] > 1, self.box, self.wider[self.box])

    def tagged(self, *tags: str) -> Array:
        """For each box, whether it has one of the tags."""
        found: Array = self.tag == tags[0]
        for tag in tags[1:]:
            found |= self.tag == tag
        return found

    def total(self, values: Array) -> Array:
        """For each box, the sum of its blocks' values."""
        sums = np.concatenate(([0], np.cumsum(values)))
        return np.asarray(sums[self.end] - sums[self.start])

    def inherited(self, values: Array) -> Array:
        """For each block, the sum of the values of the boxes around it."""
        length = len(self.box) + 1
        return np.cumsum(np.bincount(self.start, values, length) - np.bincount(self.end, values, length))[:-1]

    def inside(self, boxes: Array) -> Array:
        """For each block, whether one of the chosen boxes holds it."""
        return self.inherited(boxes) > 0


def _ancestors(body: Element, tags: frozenset[str] | tuple[str, ...]) -> set[Node]:
    found: set[Node] = {body}
    for element in body.iter_elements(tags):
        parent = element.parent
        while parent is not None and parent not in found:
            found.add(parent)
            parent = parent.parent
    return found


def _metas(body: Element) -> dict[str, str]:
    metas = (body.parent if isinstance(body.parent, Element) else body).iter_elements("meta")
    return {(meta.attr("name") or meta.attr("property") or "").lower(): meta.attr("content") or "" for meta in metas}


def _names(element: Element) -> tuple[str, str, str, str]:
    get = element.attr
    return get("class") or "", get("id") or "", get("role") or "", get("itemprop") or ""


def _lead(run: list[Node]) -> str:
    for node in run:
        if type(node) is Element:
            return f"{node.tag} {node.attr('class') or ''}"
    return ""


def _wider(parents: list[int], counts: list[int]) -> Array:
    """For each box, the nearest one around it that holds more blocks. Mere wrappers say nothing of a page's shape."""
    wider = [0] * len(parents)
    for box, parent in enumerate(parents):
        wider[box] = parent if counts[parent] > counts[box] else wider[parent]
    return np.array(wider)
