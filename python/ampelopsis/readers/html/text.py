"""A page's readable text: a line for each block, with its white space collapsed."""

import re

from turbohtml import Document, Element, NodeFilter, NodeIterator

# The commonest first, since a selector tries them in turn.
BLOCKS = (
    *("div", "li", "p", "ul", "td", "br", "tr", "h2", "h3", "button", "section", "option", "dd", "dt", "h4", "pre"),
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "details", "dialog", "dir", "dl"),
    *("fieldset", "figcaption", "figure", "footer", "form", "h1", "h5", "h6", "header", "hgroup", "hr", "legend"),
    *("listing", "main", "menu", "nav", "ol", "optgroup", "plaintext", "search", "select", "summary", "table"),
    *("tbody", "textarea", "tfoot", "th", "thead", "xmp"),
)
# A shadow root is a template that shows.
UNSHOWN = "script,style,title,noembed,noframes,template:not([shadowrootmode])"

_BREAK = "\0"  # Between blocks. The parser lets none through.
_SPACING = bytes.maketrans(b"\t\n\v\f\r" + _BREAK.encode(), b"     \n")
_SPACES = re.compile(rb"  +")


def all_but(*tags: str) -> str:
    """A selector for the elements that are neither blocks nor among `tags`."""
    return f":not({','.join((*tags[:1], *BLOCKS, *tags[1:]))})"


def remove_unshown(root: Element) -> None:
    """Removes scripts and the like, and comments, which would split the text around them."""
    root.remove(UNSHOWN)
    for comment in list(NodeIterator(root, NodeFilter.SHOW_COMMENT | NodeFilter.SHOW_PROCESSING_INSTRUCTION)):
        comment.extract()


def flatten(root: Element, selector: str) -> None:
    """Puts elements' contents in their place. With only blocks left, each text node is one line."""
    root.strip_tags(selector)
    root.normalize()


def line_of(element: Element) -> str:
    """The text of an element of a flattened tree, on one line."""
    return " ".join(" ".join(element.strings).split())


def lines_of(tree: Document | Element) -> str:
    """The text of a tree that has been flattened to its blocks."""
    text = (
        _BREAK.join(filter(None, map(str.strip, tree.stripped_strings))).replace("\xa0", " ").encode(errors="replace")
    )
    return _SPACES.sub(b" ", text.translate(_SPACING)).decode()
