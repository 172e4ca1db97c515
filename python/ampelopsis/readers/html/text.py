"""A page's readable text: a line for each block, with its white space collapsed. Preformatted text keeps its lines."""

import re

from turbohtml import Document, DocumentFragment, Element, NodeFilter, NodeIterator, Text

# The commonest first, since a selector tries them in turn.
BLOCKS = (
    *("div", "li", "p", "ul", "td", "br", "tr", "h2", "h3", "button", "section", "option", "dd", "dt", "h4", "pre"),
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "details", "dialog", "dir", "dl"),
    *("fieldset", "figcaption", "figure", "footer", "form", "h1", "h5", "h6", "header", "hgroup", "hr", "legend"),
    *("listing", "main", "menu", "nav", "ol", "optgroup", "plaintext", "search", "select", "summary", "table"),
    *("tbody", "textarea", "tfoot", "th", "thead", "xmp"),
)
PREFORMATTED = ("pre", "listing", "xmp", "plaintext")
# A shadow root is a template that shows.
UNSHOWN = "script,style,title,noembed,noframes,template:not([shadowrootmode])"

_SPLITTING = NodeFilter.SHOW_COMMENT | NodeFilter.SHOW_PROCESSING_INSTRUCTION | NodeFilter.SHOW_DOCUMENT_FRAGMENT
_BREAK = "\0"  # Between blocks. The parser lets none through.
_SPACING = bytes.maketrans(b"\t\n\v\f\r" + _BREAK.encode(), b"     \n")
# Stands in for preformatted text while the rest is collapsed. No other line can be a lone space.
_SET_ASIDE = f"{_BREAK} {_BREAK}"
_SPACES = re.compile(r"  +")


def all_but(*tags: str) -> str:
    """A selector for the elements that are neither blocks nor among `tags`."""
    return f":not({','.join((*tags[:1], *BLOCKS, *tags[1:]))})"


def remove_unshown(root: Element) -> None:
    """Removes scripts and the like, and what would split the text around it: comments, and a template's fragment."""
    root.remove(UNSHOWN)
    for node in list(NodeIterator(root, _SPLITTING)):
        if isinstance(node, DocumentFragment):
            node.unwrap()
        else:
            node.extract()


def flatten(root: Element, selector: str) -> None:
    """Puts elements' contents in their place. With only blocks left, each text node is one line."""
    root.strip_tags(selector)
    root.normalize()


def lines_of(tree: Document | Element) -> str:
    """The text of a tree that has been flattened to its blocks. It takes the preformatted text out of the tree."""
    listings = _set_aside_preformatted(tree)
    text = (
        _BREAK.join(filter(None, map(str.strip, tree.stripped_strings))).replace("\xa0", " ").encode(errors="replace")
    )
    collapsed = _SPACES.sub(" ", text.translate(_SPACING).decode())
    return "".join(map(str.__add__, collapsed.split("\n \n"), [*listings, ""])) if listings else collapsed


def _set_aside_preformatted(tree: Document | Element) -> list[str]:
    """Returns each run of preformatted text, with its indentation but without blank lines, and marks its place."""
    listings = []
    for block in tree.iter_elements(PREFORMATTED):
        if isinstance(block.parent, Element) and block.parent.closest(",".join(PREFORMATTED)):
            continue
        for node in NodeIterator(block, NodeFilter.SHOW_TEXT):
            assert isinstance(node, Text)
            if (data := node.data).strip():
                lines = map(str.rstrip, data.replace("\xa0", " ").splitlines())
                listings.append("\n".join(filter(None, lines)).encode(errors="replace").decode())
                node.data = _SET_ASIDE
    return listings
