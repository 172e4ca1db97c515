"""A selector, CSS or XPath: compiled once, and applied to a page or to one of its rows.

What it finds is defined by lxml's tree. The standard tree is faster, and is used where it gives the same.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import cssselect
from turbohtml import Element

from ampelopsis.readers import css, matches
from ampelopsis.readers.html.agreement import NeedsLxml
from ampelopsis.readers.page import Page

if TYPE_CHECKING:
    from ampelopsis.readers import xpath

T = TypeVar("T")


class Selector:
    """A row is an element of either tree: the root that `apply` gives, or one of `rows`."""

    def __init__(self, text: str) -> None:
        """Raises ValueError, with a message that starts "not valid"."""
        is_xpath = text.startswith(("/", "./", "../", "(")) or text == "."
        self.css: css.CssQuery | None = None
        self._expression = text
        self._wants_text = not is_xpath and text.endswith("::text")
        try:
            if not is_xpath:
                parsed, is_bare = cssselect.parse(text), text.startswith("::")
                # A bare ::attr(x) is the row's own.
                self._expression = " | ".join(map(_as_xpath, parsed)).replace("descendant-or-self::*/@", "@", is_bare)
                with suppress(NeedsLxml):
                    self.css = css.CssQuery(parsed, is_bare)
            if self.css is None:
                _ = self._xpath
        except (cssselect.SelectorError, ValueError) as error:
            hint = "" if is_xpath else "; XPath must start with / or ./"
            raise ValueError(f"not valid {'XPath' if is_xpath else 'CSS'} ({error}){hint}") from None

    @cached_property
    def _xpath(self) -> "xpath.XPathQuery":
        from ampelopsis.readers import xpath

        return xpath.XPathQuery(self._expression)

    def rows(self, row: Any, many: bool = True) -> list[Any]:
        """The matches themselves, or the first alone. One that is no element is a string, a number or a truth value."""
        if self.css and isinstance(row, Element):
            found = self.css.elements(row, many)
            return list(map(self.css.value, found)) if self.css.attribute else found
        return self._xpath.matches(row)[: None if many else 1]

    def matches(self, row: Any, many: bool = True) -> list[Any]:
        """As `rows`, but ::text gives an element's text in its place."""
        found = self.rows(row, many)
        return [matches.written(each) if self._wants_text and matches.is_element(each) else each for each in found]

    def values(self, row: Any, many: bool = True) -> list[str]:
        """The trimmed text of each match, or of the first alone."""
        if self.css and isinstance(row, Element):
            return list(map(self.css.value, self.css.elements(row, many)))
        return list(map(self._xpath.value, self._xpath.matches(row)[: None if many else 1]))


def apply(
    page: Page, each: Selector | None, fields: Sequence[tuple[Selector, bool]], read: Callable[[Any], Iterator[T]]
) -> Iterator[T]:
    """What `read` yields from the root of the tree that suits these selectors.

    Each field comes with whether all its matches are wanted. If the standard tree fails `read` midway, it is run on
    lxml's, and goes on from the result that it had reached.
    """
    done = 0
    queries = [(selector.css, many) for selector, many in fields if selector.css]
    is_css = len(queries) == len(fields) and (each is None or each.css is not None)
    if is_css and "html" not in vars(page) and (tree := page._tree):
        with suppress(NeedsLxml):
            parts = each.css.check_page(tree, many=True, as_rows=True) if each and each.css else None
            for query, many in queries:
                if parts is None:
                    query.check_page(tree, many)
                else:
                    query.check_rows(parts)
            for result in read(tree.root):
                yield result
                done += 1
            return
    yield from islice(read(page.html), done, None)


def _as_xpath(selector: cssselect.Selector) -> str:
    path, pseudo = cssselect.HTMLTranslator().selector_to_xpath(selector), selector.pseudo_element
    if isinstance(pseudo, cssselect.FunctionalPseudoElement) and pseudo.name == "attr" and len(pseudo.arguments) == 1:
        return f"{path}/@*[name() = {cssselect.HTMLTranslator.xpath_literal(str(pseudo.arguments[0].value).lower())}]"
    if pseudo not in (None, "text"):
        raise cssselect.SelectorSyntaxError("the pseudo-elements are ::attr(name) and ::text")
    return path
