"""What a page's own markup says is not its content."""

import re
from functools import lru_cache

import numpy as np

from ampelopsis.readers.markdown.selection.layout import Array, PageBlocks

_ROLES = {"navigation", "banner", "contentinfo", "search", "complementary", "menu", "menubar", "toolbar", "dialog"}
_CHROME = re.compile(
    r"(?<!\S)(?:(?:site|page|main|top|bottom|global|doc|sphinx)[-_]?)?"
    r"(?:nav|navbar|navigation|navheader|navfooter|menu|sidebar|breadcrumbs?|footer|header|masthead|banner|pagination|"
    r"pager|related|share|social|ads?|advert|advertisement|cookies?[-_](?:banner|notice|consent|bar))(?!\S)",
    re.IGNORECASE,
)
# Longer names are cut, which bounds what the caches hold.
NAME_SIZE = 200


@lru_cache(maxsize=8192)
def _sounds_like_chrome(names: str) -> bool:
    return _CHROME.search(names) is not None


def chrome(page: PageBlocks) -> Array:
    """For each block, whether it is in a menu, a banner or the like, or outside of what the page calls its content."""
    size, whole = page.total(page.size), page.size.sum()
    mostly_links = 2 * page.total(page.linked) > size
    marked = marked_content(page, size)
    outside = np.zeros(len(page.box), dtype=bool)
    if marked:
        outside[: page.start[marked]] = outside[page.end[marked] :] = True
        whole = size[marked]
    suspect = page.tagged("header", "footer", "aside") | _named(page)
    has_h1, has_h2, has_code = (page.total(page.tagged(tag)[page.box]) > 0 for tag in ("h1", "h2", "pre"))
    suspect &= ~has_code
    # Inside the content these are also its title, its footnotes and its asides.
    sections = page.inherited(page.tagged("article", "section"))
    in_content = np.append(sections > 0, False)[page.start] | bool(marked)
    is_section = _opens_with_heading(page) & ~page.tagged("header", "footer", "aside") & ~mostly_links
    suspect &= np.where(in_content, mostly_links & ~has_h1 & ~has_h2, mostly_links | ~has_h1) & ~is_section
    suspect |= np.array([names[2] in _ROLES for names in page.names])
    # Whatever it is called, it is content if it holds most of the page.
    boxes = page.tagged("nav") | suspect & ((2 * size <= whole) | mostly_links)
    boxes[: marked + 1] = False
    return outside | page.inside(boxes)


def blank_chrome(page: PageBlocks) -> Array:
    """For each box without text, whether it is chrome all the same, such as a logo or a row of icons."""
    outside = page.parent < marked_content(page, page.total(page.size))
    return np.asarray(outside | _named(page) | page.tagged("nav", "header", "footer", "aside"))


def _named(page: PageBlocks) -> Array:
    named = np.array([_sounds_like_chrome(f"{names[0]} {names[1]}"[:NAME_SIZE]) for names in page.names])
    return np.asarray(named & page.tagged("div", "ul", "ol", "table", "p", "form", "td"))


def _opens_with_heading(page: PageBlocks) -> Array:
    """For each box, whether it starts with a heading, among boxes that hold a heading of the page's own."""
    heading = page.tagged("h1", "h2", "h3", "h4", "h5", "h6")[page.box]
    siblings = page.total(heading)[page.wider] > page.total(heading)
    return np.asarray(np.append(heading, False)[page.start] & siblings & (page.wider > 0))


def marked_content(page: PageBlocks, size: Array) -> int:
    """The box that the page calls its content, or else the body."""
    mains = size * (page.tagged("main") | np.array([names[2] == "main" for names in page.names]))
    if mains.any():
        return int(mains.argmax())
    articles = size * page.tagged("article")
    largest = int(articles.argmax())
    alone = articles[largest] == page.size[page.inside(page.tagged("article"))].sum()
    return largest if alone and 3 * articles[largest] > size[0] else 0
