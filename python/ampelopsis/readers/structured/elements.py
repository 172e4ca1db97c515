"""A page's elements, and their text."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ampelopsis.readers import matches
from ampelopsis.readers.html.text import BLOCKS
from ampelopsis.readers.page import Page

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_BLOCKS = frozenset(BLOCKS)
_UNSHOWN = ("script", "style", "template")


def elements(page: Page, tag: str) -> Iterator[tuple[Callable[[str], str | None], Any]]:
    """Each element of this name, from whichever tree the page has, after the function that reads its attributes."""
    if page._tree:
        return ((each.attr, each) for each in page._tree.root.iter_elements(tag))
    return ((each.get, each) for each in page.html.iter(tag))


def descendants(root: "HtmlElement", is_leaf: "Callable[[HtmlElement], bool]") -> "Iterator[HtmlElement]":
    """The elements within `root` in the page's order, but for those within a leaf or a template."""
    pending = list(reversed(root))
    while pending:
        element = pending.pop()
        if isinstance(element.tag, str) and element.tag != "template":
            yield element
            if len(element) and not is_leaf(element):
                pending += reversed(element)


def text_of(
    root: "HtmlElement", is_left_out: "Callable[[HtmlElement], bool]", is_number: bool = False
) -> tuple[str, int]:
    """The text that an element shows, on one line, and how many elements were read for it.

    A superscript does not run into the digits before it. In a number, no digits do that only markup keeps apart.
    """
    # The stretches of text between tags, each with whether it is a superscript.
    pieces, count = [(root.text or "", False)], 1
    pending: list[tuple[HtmlElement | str, bool]] = [(each, False) for each in reversed(root)]
    while pending:
        node, is_raised = pending.pop()
        if isinstance(node, str):
            pieces.append((node, is_raised))
            continue
        count += 1
        gap = " " if node.tag in _BLOCKS else ""
        pending.append((gap + (node.tail or ""), is_raised))
        if isinstance(node.tag, str) and node.tag not in _UNSHOWN and not is_left_out(node):
            is_raised |= node.tag == "sup"
            pieces.append((gap + (node.text or ""), is_raised))
            pending += ((each, is_raised) for each in reversed(node))
    return " ".join(matches.joined(pieces, is_number).split()), count
