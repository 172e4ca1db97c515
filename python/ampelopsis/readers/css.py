"""CSS selectors on the standard tree, for those whose meaning there is the one that cssselect gives them."""

import re
from collections.abc import Sequence
from typing import Any

import cssselect
from cssselect import parser
from turbohtml import Element, Text

from ampelopsis.readers.html import tree
from ampelopsis.readers.html.agreement import UNCLOSED, NeedsLxml, StandardTree

_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_VALUE = re.compile(r'[^"\\\x00-\x1f]+')
# Where one of these has no value, libxml2 gives it its name.
_BOOLEAN = re.compile(
    "checked|compact|declare|defer|disabled|ismap|multiple|no(href|resize|shade|wrap)|readonly|selected"
)
_POSITION = re.compile(r"(first|last|only)-(child|of-type)|nth-(last-)?(child|of-type)")
_CODE = ("script", "style")


class CssQuery:
    """A list of selectors, respelled for turbohtml. Raises NeedsLxml if one has no exact equal there."""

    def __init__(self, selectors: Sequence[cssselect.Selector], is_bare: bool) -> None:
        """A bare ::attr(x) is the row's own."""
        attributes = {_wanted_attribute(each) for each in selectors}
        if len(attributes) > 1 or (is_bare and len(selectors) > 1):
            raise NeedsLxml
        self.attribute = attributes.pop()
        self._is_own = is_bare and self.attribute is not None
        having = f"[{self.attribute}]" if self.attribute else ""
        chains = [_chain(each.parsed_tree) for each in selectors]
        # A chain starts at the row or inside it, where a browser would let it start anywhere above.
        self._itself = ",".join(chain[0] + having for chain in chains if len(chain) == 1)
        self._inside = ",".join(
            f"{first}{having}" if not rest else f":is(:scope,:scope *):is({first}){''.join(rest)}{having}"
            for first, *rest in chains
        )
        self._anywhere = ",".join("".join(chain) + having for chain in chains)
        self._parts = ",".join(part for chain in chains for part in chain[::2])
        self._is_positional = any(_POSITION.search(part) or part in ">+~" for chain in chains for part in chain)
        self._is_simple = all(len(chain) == 1 for chain in chains) and not self._is_positional
        starts = [_compound(_leftmost(each.parsed_tree), placed=False) for each in selectors]
        self._starts = self._anywhere if self._is_simple else ",".join(starts)
        self._starts_by_position = starts != [chain[0] for chain in chains]

    def check_page(self, page: StandardTree, many: bool, as_rows: bool = False) -> list[Element]:
        """Raises NeedsLxml unless the parts of the page that it reads are the same in lxml's tree. Returns those."""
        if self._is_own or page.root.matches(self._starts):
            raise NeedsLxml
        first = page.root.select_one(self._starts)
        is_first_enough = self._is_simple and not many and first is not None and not page.may_be_moved(first)
        parts = [] if first is None else [first] if is_first_enough else page.root.select(self._starts)
        page.check_order(parts)
        if self._starts_by_position:
            parts = list(dict.fromkeys(each.parent for each in parts if isinstance(each.parent, Element)))
            page.check_order(parts)
        elif self._is_simple and not as_rows:
            parts = [] if self.attribute else parts if many else parts[:1]
        page.check_contents(parts)
        self._check_unclosed(parts)
        return parts

    def check_rows(self, parts: list[Element]) -> None:
        """The same, for a field of rows that lie in these parts, which are already checked."""
        if self._starts_by_position and any(each.matches(self._starts) for each in parts):
            raise NeedsLxml
        self._check_unclosed(parts)

    def _check_unclosed(self, parts: list[Element]) -> None:
        for part in parts:
            for element in part.iter_elements(UNCLOSED):
                if self._is_positional or element.matches(self._parts):
                    raise NeedsLxml

    def elements(self, row: Element, many: bool) -> list[Element]:
        """The matches in document order, or the first alone. The row itself may be one."""
        found = [row] if self._itself and row.matches(self._itself) else []
        if self._is_own or (found and not many):
            return found
        selector = self._anywhere if row.tag == "html" else self._inside
        if many:
            return found + row.select(selector)
        return [] if (first := row.select_one(selector)) is None else [first]

    def value(self, element: Element) -> str:
        return (element.attr(self.attribute) or "").strip() if self.attribute else text_of(element)


def check_text(element: Element) -> None:
    """Raises NeedsLxml if lxml might give an element other text, though it has the same tags in it."""
    # The parsers keep different white space at the start of preformatted text.
    if next(element.iter_elements(("pre", "textarea", "listing")), None):
        raise NeedsLxml
    if element.tag in _CODE and element.closest("svg,math"):
        raise NeedsLxml


def text_of(element: Element) -> str:
    check_text(element)
    if next(element.iter_elements(_CODE), None) is None:
        return element.text.strip()
    texts = (node for node in element.descendants if isinstance(node, Text))
    return "".join(each.data for each in texts if getattr(each.parent, "tag", None) not in _CODE).strip()


def _wanted_attribute(selector: cssselect.Selector) -> str | None:
    pseudo = selector.pseudo_element
    return _attribute(str(pseudo.arguments[0].value)) if isinstance(pseudo, parser.FunctionalPseudoElement) else None


def _attribute(name: str) -> str:
    name = name.lower()
    if not _NAME.fullmatch(name) or _BOOLEAN.fullmatch(name):
        raise NeedsLxml
    svg = tree.parse(f"<svg {name}>").select_one("svg")
    if svg is None or name not in list(svg.attrs):  # The standard gives it capitals there, as in viewBox.
        raise NeedsLxml
    return name


def _chain(node: Any) -> list[str]:
    """Compound selectors, with the combinators between them."""
    if not isinstance(node, parser.CombinedSelector):
        return [_compound(node)]
    before = _chain(node.selector)
    if len(before) == 1 and node.combinator in "+~":  # It may lead out of the row.
        raise NeedsLxml
    return [*before, node.combinator, _compound(node.subselector)]


def _leftmost(node: Any) -> Any:
    return _leftmost(node.selector) if isinstance(node, parser.CombinedSelector) else node


def _compound(node: Any, placed: bool = True) -> str:
    """Unless `placed`, what it asks of an element's position is left out."""
    match node:
        case parser.Element(namespace=None, element=name) if name is None or _NAME.fullmatch(name.lower()):
            return (name or "*").lower()
        case parser.Class():
            return _compound(node.selector, placed) + _test("class", "~=", node.class_name)
        case parser.Hash():
            return _compound(node.selector, placed) + _test("id", "=", node.id)
        case parser.Attrib(namespace=None, operator="exists"):
            return f"{_compound(node.selector, placed)}[{_attribute(node.attrib)}]"
        case parser.Attrib(namespace=None, operator="=" | "~=" | "|=" | "^=" | "$=" | "*=") if node.value:
            if not getattr(node, "flag", None):
                return _compound(node.selector, placed) + _test(
                    _attribute(node.attrib), node.operator, node.value.value or ""
                )
        case parser.Negation() if not _POSITION.search(_compound(node.subselector)):
            return f"{_compound(node.selector, placed)}:not({_compound(node.subselector)})"
        case parser.Pseudo() | parser.Function() if not placed:
            return _compound(node.selector, placed)
        case parser.Pseudo() if _POSITION.fullmatch(node.ident):
            return f"{_compound(node.selector, placed)}:{node.ident}"
        case parser.Function() if _POSITION.fullmatch(node.name):
            step, start = parser.parse_series(node.arguments)
            return f"{_compound(node.selector, placed)}:{node.name}({step}n{start:+})"
    raise NeedsLxml


def _test(name: str, operator: str, value: str) -> str:
    """Letter case counts, even for the attributes and in the old pages where a browser ignores it."""
    if not _VALUE.fullmatch(value):
        raise NeedsLxml
    return f'[{name}{operator}"{value}" s]'
