"""Makes a page's tree hold what its reader can see or open, and nothing else."""

import re
from itertools import islice

from turbohtml import Element, Node

from ampelopsis.readers.html import text
from ampelopsis.readers.markdown import code, formulas, images, panels, signs, streaming
from ampelopsis.readers.markdown.inline import HEADINGS

# The attribute in which a heading carries the id that a link to it needs.
PLACE = "data-place"

_NOT_TEXT = ("svg", "canvas", "iframe", "object", "audio", "video", "select", "datalist", "textarea", "input", "dialog")
_HIDDEN = '[hidden]:not([hidden="until-found" i]),[aria-hidden="true"],[style*="none" i],[style*="hidden" i]'
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_FURNITURE = ".headerlink,.mw-editsection,.skip-link,.skip-to-content"
_PERMALINK_SIGNS = "#¶§🔗\u200b \n\t"
# In characters. Less is a notice, such as one that asks for scripts.
_SUBSTANTIAL = 300
_MAX_WRAPPERS = 3


def prepare(root: Element) -> None:
    """Elements keep their classes, ids and roles, for selectors and for the choice of the main content."""
    scripts = list(root.iter_elements("script"))
    streaming.place_segments(root, scripts)
    formulas.rewrite(root, scripts)
    signs.spell_out(root)
    text.remove_unshown(root)
    for heading in list(root.iter_elements(HEADINGS)):
        heading.attrs[PLACE] = _place(heading)
    for element in list(root.iter_elements(_NOT_TEXT)):
        if element.tag != "dialog" or element.attr("open") is None:
            element.extract()
    root.remove(_FURNITURE)
    images.load_lazy(root)
    for fallback in list(root.iter_elements("noscript")):
        if _length(fallback) < _SUBSTANTIAL:
            fallback.extract()
        else:
            fallback.tag = "div"
    _remove_hidden(root, panels.open_all(root))
    for button in list(root.iter_elements("button")):
        if _is_wording(button):
            button.tag = "span"
        else:
            button.extract()
    code.clean(root)


def _length(node: Node) -> int:
    return len("".join(node.text.split()))


def _is_wording(button: Element) -> bool:
    """Whether a button's label is a title or a part of a sentence."""
    return button.closest("h1,h2,h3,h4,h5,h6,dt,th,p,summary") is not None or any(button.iter_elements(HEADINGS))


def _remove_hidden(root: Element, opened: set[Element]) -> None:
    total, chances = 0, _MAX_WRAPPERS
    for element in root.select(_HIDDEN):
        attr = element.attr
        marked = attr("hidden") not in (None, "until-found") or attr("aria-hidden") == "true"
        if not (marked or "hidden" in element.attrs or _HIDING_STYLE.search(attr("style") or "")):
            continue
        if element in opened or attr("hidden") == "until-found" or element.tag == "body" or panels.is_panel(element):
            panels.show(element)
            continue
        # What holds most of a page, or its only title, is hidden only until its scripts have run.
        if chances and (length := _length(element)) >= _SUBSTANTIAL:
            total = total or _length(root)
            if (titled := _holds_only_title(element, root)) or 2 * length > total:
                chances -= 1
                if titled or 2 * sum(map(_length, element.iter_elements("a"))) < length:
                    panels.show(element)
                    continue
        element.extract()


def _holds_only_title(element: Element, root: Element) -> bool:
    titles = sum(1 for _ in element.iter_elements("h1"))
    if not titles or element.matches("[role=dialog],[aria-modal],.modal"):
        return False
    return titles == sum(1 for _ in islice(root.iter_elements("h1"), titles + 1))


def _id_of(element: Element) -> str | None:
    return element.attr("id") or (element.attr("name") if element.tag == "a" else None)


def _place(heading: Element) -> str:
    """The id of a heading, of an anchor in or before it, or of the section that it opens. Its permalink is removed."""
    inner = list(islice(heading.iter_elements(), 20))
    ids = [each for each in map(_id_of, (heading, *inner)) if each]
    for link in inner:
        if link.tag == "a" and "#" in (link.attr("href") or "") and not link.text.strip(_PERMALINK_SIGNS):
            link.remove("svg")
            if not any(link.iter_elements("img")):
                link.extract()
    if heading.attr("id"):
        return ids[0]
    node: Element = heading
    anchor = None
    for _ in range(3):
        for before in islice(node.previous_siblings, 8):
            if before.text.strip():
                return ids[0] if ids else anchor or ""
            if isinstance(before, Element) and before.tag in ("a", "span"):
                anchor = anchor or _id_of(before)
        if ids or not isinstance(parent := node.parent, Element) or parent.tag in ("body", "main"):
            break
        if found := parent.attr("id"):
            return found
        node = parent
    return ids[0] if ids else anchor or ""
