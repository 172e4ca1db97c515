"""From the blocks' chances to a choice. Losing a section is worse than keeping a menu, so the rules only add."""

from itertools import islice

import numpy as np

from ampelopsis.readers.markdown.selection.features import heading_ranks
from ampelopsis.readers.markdown.selection.layout import Array, PageBlocks
from ampelopsis.readers.markdown.selection.markup import marked_content

# Lowers the threshold, because a lost block does more harm than a needless one.
LENIENCE = 0.9
# A page is plain up to this many different classes on its content's boxes, or up to this many characters.
PLAIN_CLASSES = 8
PLAIN_SIZE = 1000
# Or up to this many in what the page itself calls its content.
SHORT_CONTENT = 2000
PARAGRAPH_SIZE = 80


def is_plain(page: PageBlocks, chrome: Array) -> bool:
    """Whether the page is small or has next to no design. It has little to remove, and the model saw few like it."""
    if page.size.sum() <= PLAIN_SIZE:
        return True
    content = page.total(~chrome) > 0
    return len({names[0] for names, held in zip(page.names, content, strict=True) if held}) <= PLAIN_CLASSES


def choose(page: PageBlocks, chrome: Array, chances: Array) -> Array:
    """For each block, whether to keep it."""
    keep = chances >= LENIENCE * _threshold(page, chances)
    keep |= _running_text(page, keep) & ~chrome
    if (short := _is_short(page, chrome)) or _is_in_another_script(page):
        keep |= ~chrome & ((page.linked < page.size) | short)
    code = page.tagged("pre")[page.box] & ~chrome
    keep |= code
    between = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1]
    if code.any():  # Likely a manual, whose terse lines and lists of links look like chrome.
        keep |= page.inside(_holder(page, keep)) & between & ~chrome
    keep |= page.inside(_data_tables(page) & (page.total(keep | between & ~chrome) > 0))
    keep |= (_rest_of_lists(page, keep) | _footnotes(page, keep)) & ~chrome
    return np.asarray(keep | _headings(page, keep) & ~chrome)


def _is_short(page: PageBlocks, chrome: Array) -> bool:
    """Whether the page marks a content that is short. Its terse lines, such as prices and addresses, are its point."""
    return bool(page.size[~chrome].sum() <= SHORT_CONTENT and marked_content(page, page.total(page.size)))


def _is_in_another_script(page: PageBlocks) -> bool:
    """Whether much of the text is not in Latin letters. The model knows neither its words nor their lengths."""
    return bool(3 * sum(len(text.encode("ascii", "ignore")) for text in page.texts) < 2 * page.size.sum())


def _rest_of_lists(page: PageBlocks, keep: Array) -> Array:
    """For each block, whether it is in a simple list of which half is kept. A list with gaps looks whole."""
    blocks = page.end - page.start
    simple = page.tagged("ul", "ol") & (page.total(page.tagged("li")[page.box]) == blocks)
    return page.inside(simple & (2 * page.total(keep) >= blocks))


def _footnotes(page: PageBlocks, keep: Array) -> Array:
    """For each block, whether it is a note to which a raised mark in a kept block leads."""
    marks = page.elements[0].select('sup > a[href^="#"],a[href^="#"] > sup,a[role=doc-noteref]')
    kept = {node for block in np.flatnonzero(keep) for node in page.nodes[block]} if marks else set()
    links = (mark.closest("a") for mark in marks if mark in kept or not kept.isdisjoint(islice(mark.ancestors, 4)))
    ids = {(link.attr("href") or "")[1:] for link in links if link} - {""}
    return page.inside(np.array([names[1] in ids for names in page.names]))


def _threshold(page: PageBlocks, chances: Array) -> float:
    """Half of the best F1 that can be expected: a block raises the F1 if its chance is above that."""
    order = np.argsort(-chances)
    right = np.cumsum((chances * page.size)[order])
    return float((right / (np.cumsum(page.size[order]) + right[-1])).max())


def _running_text(page: PageBlocks, keep: Array) -> Array:
    """For each block, whether it is a paragraph beside several that are kept. The model tires of a very long text."""
    paragraph = (page.size > PARAGRAPH_SIZE) & (4 * page.linked < page.size)
    return np.asarray(paragraph & (np.bincount(page.group, paragraph & keep)[page.group] >= 3))


def _holder(page: PageBlocks, keep: Array) -> Array:
    """For each box, whether it is the smallest that holds nearly all that is kept."""
    kept = page.total(keep * page.size)
    return np.asarray(np.arange(len(kept)) == np.flatnonzero(kept >= 0.9 * kept[0])[-1])


def _data_tables(page: PageBlocks) -> Array:
    """For each box, whether it is a table with header cells and no table inside. Others may be a page's layout."""
    tables = page.tagged("table")
    depth = page.inherited(tables)
    flat = page.total(depth) == np.append(depth, 0)[page.start] * (page.end - page.start)
    return np.asarray(tables & flat & (page.total(page.inside(page.tagged("th"))) > 0))


def _headings(page: PageBlocks, keep: Array) -> Array:
    """For each block, whether it is the heading of something that is kept."""
    count, ranks = len(keep), heading_ranks(page)
    kept_before = np.concatenate(([0], np.cumsum(keep)))
    found: Array = page.inside(page.tagged("summary", "dt")) & np.append(keep[1:], False)
    for rank in range(1, 7):
        blocks = np.flatnonzero(ranks == rank)
        stops = np.append(np.flatnonzero((ranks > 0) & (ranks <= rank)), count)
        ends = stops[np.searchsorted(stops, blocks, side="right")]
        if rank > 1:
            ends = np.minimum(ends, np.maximum(page.end[page.group[blocks]], blocks + 2))
        found[blocks] = kept_before[ends] > kept_before[blocks]
    return found


def choose_plain(page: PageBlocks, chrome: Array) -> Array:
    """For each block of a plain page, whether to keep it. A page that is only a menu keeps that."""
    if chrome.all():
        return chrome
    titles = heading_ranks(page) == 1
    if (titles & ~chrome).any():
        return ~chrome
    # The title may stand before what the page calls its content.
    framed = page.inside(page.tagged("header", "nav", "aside", "footer"))
    return np.asarray(~chrome | titles & ~framed & (page.linked == 0))
