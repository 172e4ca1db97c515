"""A page's main content: what is left without its menus, teasers and the like."""

import numpy as np
from turbohtml import Element

from ampelopsis.readers.markdown.selection import markup, rules
from ampelopsis.readers.markdown.selection.layout import Array, PageBlocks
from ampelopsis.readers.markdown.selection.manuals import manual_body
from ampelopsis.readers.markdown.selection.scoring import fitted_model


def keep_main(body: Element, title: str | None) -> None:
    """Prunes the tree to its main content. Scripts and hidden elements must have been removed."""
    if parts := manual_body(body):
        for part in parts:
            part.extract()
        body.clear()
        for part in parts:
            body.append(part)
        return
    page = PageBlocks(body)
    if not page.texts:
        return
    chrome = markup.chrome(page)
    if rules.is_plain(page, chrome):
        keep = rules.choose_plain(page, chrome)
    else:
        keep = rules.choose(page, chrome, fitted_model().chances(page, title, chrome))
    _prune(page, keep)


def _prune(page: PageBlocks, keep: Array) -> None:
    """Removes the other blocks. What has no text, such as a picture, stays if it is beside a block that does."""
    kept = page.total(keep) > 0
    padded = np.concatenate(([False], keep, [False]))
    beside = padded[:-1] | padded[1:]
    blank = page.start == page.end
    stays = kept | blank & beside[page.start] & ~markup.blank_chrome(page)
    # A picture outlasts its caption.
    stays |= page.tagged("figure") & padded[page.start] & padded[page.end + 1]
    for block in np.flatnonzero(~keep & stays[page.box]).tolist():
        for node in page.nodes[block]:
            node.extract()
    for nodes, box, block in page.blanks:
        if kept[box] and not beside[block]:
            for node in nodes:
                node.extract()
    for box in np.flatnonzero(~stays & stays[page.parent]).tolist():
        if page.tags[box] in ("td", "th"):  # The other cells must stay in their columns.
            page.elements[box].clear()
        else:
            page.elements[box].extract()
