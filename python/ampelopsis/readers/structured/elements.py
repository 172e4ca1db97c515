"""A page's elements, from whichever tree it has."""

from collections.abc import Callable, Iterator
from typing import Any

from ampelopsis.readers.page import Page


def elements(page: Page, tag: str) -> Iterator[tuple[Callable[[str], str | None], Any]]:
    """Each element of this name, after the function that reads its attributes."""
    if page._tree:
        return ((each.attr, each) for each in page._tree.root.iter_elements(tag))
    return ((each.get, each) for each in page.html.iter(tag))
