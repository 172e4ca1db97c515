"""A stored page, as the library and the user's parser see it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ampelopsis import readers
from ampelopsis.model import Link
from ampelopsis.readers.document import ContentOptions, ParsedHtml
from ampelopsis.web.http import HTML

if TYPE_CHECKING:
    from lxml.etree import _Element
    from lxml.html import HtmlElement
    from parsel import Selector, SelectorList

    from ampelopsis.readers.html.agreement import StandardTree


@dataclass
class Page:
    """What the parser reads is None until it has read it."""

    url: str
    host: str
    status: int
    content_type: str
    headers: dict[str, str] = field(repr=False)
    depth: int
    fetched_at: datetime
    title: str | None
    description: str | None
    lang: str | None
    text: str | None = field(repr=False)
    meta: Any = None
    body: bytes = field(default=b"", repr=False)
    _links: list[Link] | None = field(default=None, repr=False, compare=False)
    # The setting `documents`, for its host.
    _documents: bool = field(default=False, repr=False, compare=False)
    _content: ContentOptions = field(default_factory=ContentOptions, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.meta is None:
            self.meta = {}

    @cached_property
    def source(self) -> str:
        """The body as text."""
        return self._decoded[1]

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        from w3lib.encoding import html_to_unicode

        return html_to_unicode(self.headers.get("content-type"), self.body, url=self.url)

    @cached_property
    def html(self) -> "HtmlElement":
        """The root of an lxml.html tree."""
        from lxml import etree, html

        from ampelopsis.readers.html.attributes import limit_attributes

        parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
        root = etree.fromstring(limit_attributes(self.source.encode()) or b" ", parser)
        if root is None:
            return html.Element("html")
        # What follows </html> is put beside the root, where no search from the root would find it.
        for later in list(root.itersiblings("html")):
            root.extend(later)
        return root

    @cached_property
    def _tree(self) -> "StandardTree | None":
        """The standard tree, if it may stand in for `html`."""
        from ampelopsis.readers.html.agreement import NeedsLxml, StandardTree

        try:
            return StandardTree(self.source)
        except NeedsLxml:
            return None

    def _lend_tree(self) -> ParsedHtml | None:
        """The standard tree, if it is the one that the reader would build. That respells XHTML first."""
        sent_as = self.headers.get("content-type", "").lower()
        is_plain_html = self.content_type == "text/html" and "xhtml" not in sent_as and "," not in sent_as
        return ParsedHtml(self._tree.root, self._decoded[0]) if is_plain_html and self._tree else None

    @cached_property
    def xml(self) -> "_Element":
        """The root of an lxml tree. Entities that the document defines are left unexpanded."""
        from lxml import etree

        return etree.fromstring(self.body, etree.XMLParser(resolve_entities=False))

    @cached_property
    def _selector(self) -> "Selector":
        """A parsel Selector, as Scrapy's responses have: of XML if the media type says so, and else of `html`."""
        from parsel import Selector

        if self.content_type.endswith("xml") and self.content_type not in HTML:
            return Selector(self.source, type="xml")
        return Selector(root=self.html, type="html")

    def css(self, query: str) -> "SelectorList[Selector]":
        """What a CSS selector finds. It may end in ::text or ::attr(name)."""
        return self._selector.css(query)

    def xpath(self, query: str, **variables: Any) -> "SelectorList[Selector]":
        """What an XPath finds. `variables` give each $name its value, and `namespaces` maps prefixes."""
        return self._selector.xpath(query, **variables)

    @cached_property
    def markdown(self) -> str | None:
        """The main content, as in the view contents: None if it cannot be read, or content_selector finds nothing."""
        if readers.has_reader(self.content_type, self._documents):
            with suppress(ValueError):
                return readers.content(self.content_type, self.url, self.headers, self.body, self._content).markdown
        return None

    def json(self) -> Any:
        return json.loads(self.source if self.content_type.startswith("text/") else self.body)

    def links(self) -> list[Link]:
        """Those that the crawl follows when it has no parser of yours. They are yours to change."""
        if self._links is None:
            self._links = []
            with suppress(ValueError):  # A document that cannot be read has none.
                self._links = readers.read(
                    self.content_type, self.url, self.headers, self.body, documents=self._documents
                ).links
        return list(map(replace, self._links))
