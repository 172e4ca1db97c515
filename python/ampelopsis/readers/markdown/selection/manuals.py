"""The pages of documentation generators. They mark their body exactly, so nothing need be guessed."""

from turbohtml import Element

_BODIES = (
    "div.body[role=main]",  # Sphinx, and then its themes Read the Docs, Furo and PyData
    "div.document[role=main]",
    "article#furo-main-content",
    "article.bd-article",
    "article.md-content__inner",  # Material for MkDocs
    "div.theme-doc-markdown",  # Docusaurus
    "main.main > div.vp-doc",  # VitePress
    "main.article article.doc",  # Antora
    "body.rustdoc section#main-content",
)
# DocBook has no element for the body, but each division opens in one of these ways.
_DOCBOOK_TITLE = "div.titlepage > div > div > .title, div.refentry > div.refnamediv"
_DOCBOOK_DIVISIONS = frozenset(
    (
        *("set", "book", "part", "article", "preface", "chapter", "appendix", "section", "sect1", "sect2", "sect3"),
        *("reference", "refentry", "glossary", "bibliography", "index", "colophon", "footnotes"),
    )
)
_SIGNS = ",".join((*_BODIES, _DOCBOOK_TITLE))


def manual_body(body: Element) -> list[Element]:
    """The elements that make up the page's body, or none if no known generator wrote it."""
    sign = body.select_one(_SIGNS)
    if sign is None:
        return []
    if sign.matches(_DOCBOOK_TITLE):
        divisions = [each for each in sign.ancestors if isinstance(each, Element) and _is_division(each)]
        if not divisions or (parent := divisions[-1].parent) is None:
            return []
        return [each for each in parent if isinstance(each, Element) and _is_division(each)]
    return [sign]


def _is_division(element: Element) -> bool:
    return element.attr("class") in _DOCBOOK_DIVISIONS
