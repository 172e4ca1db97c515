"""Reading an element that a selector matched, alike in the standard tree and in lxml's."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from turbohtml import Element, Text

from ampelopsis.readers import css

_CODE = ("script", "style")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def is_element(match: Any) -> bool:
    return hasattr(match, "tag")


def attribute(match: Any, name: str) -> str:
    """Trimmed. It is empty if the match has none, or is no element."""
    if not is_element(match):
        return ""
    return ((match.attr(name) if isinstance(match, Element) else match.get(name)) or "").strip()


def text(element: Any) -> str:
    """Trimmed, and without the scripts and styles in it."""
    if isinstance(element, Element):
        return css.text_of(element)
    from ampelopsis.readers import xpath

    return xpath.text_of(element)


def written(element: Any) -> str:
    """As `text`, but digits that only markup keeps apart, as in 19<sup>99</sup>, do not run together."""
    return joined(_pieces(element), is_number=True).strip()


def joined(pieces: Iterable[tuple[str, bool]], is_number: bool) -> str:
    """Joins stretches of text, each with whether it is a superscript. One that follows a digit stays raised.

    In a number that is only for cents, and any other digits that meet get a line break between them.
    """
    parts = [""]
    for piece, is_raised in pieces:
        if parts[-1][-1:].isdigit() and piece[:1].isdigit():
            if is_raised and (not is_number or re.fullmatch(r"\d\d\D*", piece)):
                piece = piece.translate(_RAISED)
            elif is_number:
                piece = "\n" + piece
        if piece:
            parts.append(piece)
    return "".join(parts)


def _pieces(element: Any) -> Iterator[tuple[str, bool]]:
    """The stretches of its text between tags, each with whether it is a superscript."""
    if element.tag in _CODE or not isinstance(element.tag, str):
        yield text(element), False
    elif isinstance(element, Element):
        css.check_text(element)
        for node in element.descendants:
            if isinstance(node, Text) and isinstance(parent := node.parent, Element) and parent.tag not in _CODE:
                yield node.data, parent.tag == "sup"
    else:
        for piece in element.xpath("descendant-or-self::text()[not(parent::script or parent::style)]"):
            holder = piece.getparent().getparent() if piece.is_tail else piece.getparent()
            yield str(piece), holder.tag == "sup"


def markup(element: Any, shown: bool = False) -> str:
    """An element of lxml's tree with its own tags. With `shown`, nothing hides it, as it might a closed tab."""
    from lxml import etree

    if shown and isinstance(element.tag, str):
        element = deepcopy(element)
        for name in ("hidden", "aria-hidden", "style"):
            element.attrib.pop(name, None)
    return etree.tostring(element, encoding="unicode", method="html", with_tail=False)
