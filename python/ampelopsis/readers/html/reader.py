"""What an HTML page says: its links, its metadata and its readable text."""

import re
from collections.abc import Mapping

import turbohtml
from turbohtml import Element, Namespace

from ampelopsis.readers.document import MAX_ANCHOR, MAX_FIELD, Content, ContentOptions, Document, ParsedHtml
from ampelopsis.readers.html import text, tree
from ampelopsis.readers.html.links import LinkCollector
from ampelopsis.web.http import header_links, header_url, refresh_target
from ampelopsis.web.robots import TOKEN, directives
from ampelopsis.web.urls import normalize

# Raise the number with any change to the title, the text or the built-in records that a page gives.
VERSION = f"html 4, turbohtml {turbohtml.__version__}"

_TELLING = ("a", "link", "meta", "iframe", "area", "frame")
_SILENT = text.all_but(*_TELLING, "img", "base")
_INLINE = ",".join((*_TELLING, "img", "base"))
_BASE = re.compile(r"<base\s", re.IGNORECASE)
_PAGING = {"next", "prev", "previous"}


def read(url: str, headers: Mapping[str, str], body: bytes, max_links: int) -> Document:
    encoding, markup = tree.decode(body, headers.get("content-type"), url)
    page = _PageReader(url, encoding, max_links)
    if tree.is_one_piece(markup):
        texts = [page.read(tree.parse(markup).root)]
    else:
        if _BASE.search(markup):  # It also holds for the links of the pieces before its own.
            page.base = next((href for href in map(base_of, tree.trees(markup)) if href is not None), None)
        texts = [page.read(piece.root) for piece in tree.trees(markup)]
    del markup  # It may take 80 MB, and so may the text.
    page.document.text = "\n".join(filter(None, texts))
    return page.finish(headers)


def read_tree(url: str, headers: Mapping[str, str], parsed: ParsedHtml, max_links: int) -> Document:
    page = _PageReader(url, parsed.encoding, max_links)
    page.document.text = page.read(parsed.root)
    return page.finish(headers)


def read_declarations(url: str, headers: Mapping[str, str], parsed: ParsedHtml) -> Document:
    root, encoding = parsed
    if not (lang := _own_language(root)):
        metas = (each for each in root.iter_elements("meta") if _equiv(each) == "content-language")
        lang = next(filter(None, (each.attr("content") for each in metas if not each.closest(text.UNSHOWN))), None)
    return Document(lang=_language(lang, headers), base=_base(base_of(root), url, encoding), encoding=encoding)


def content(url: str, headers: Mapping[str, str], body: bytes, options: ContentOptions) -> Content:
    from ampelopsis.readers.markdown.page import convert

    return convert(url, headers.get("content-type"), body, options)


def _collapsed(value: str | None, limit: int) -> str:
    return " ".join(value.split(None, limit))[:limit] if value else ""


def _own_language(root: Element) -> str | None:
    return root.attr("lang") or root.attr("xml:lang")


def _language(on_page: str | None, headers: Mapping[str, str]) -> str | None:
    return (on_page or headers.get("content-language", "")).partition(",")[0].strip()[:100] or None


def _equiv(meta: Element) -> str:
    return (meta.attr("http-equiv") or "").strip().lower()


def _base(href: str | None, url: str, encoding: str) -> str:
    return (href and normalize(href, url, encoding)) or url


def base_of(page: turbohtml.Document | Element) -> str | None:
    """The href of its base element."""
    for base in page.iter_elements("base"):
        if (href := base.attr("href")) is not None and not base.closest("template"):
            return href
    return None


class _PageReader:
    """Fills one Document from a page's tree, or from those of its pieces. It takes the trees apart."""

    def __init__(self, url: str, encoding: str, max_links: int) -> None:
        self.document = Document(encoding=encoding)
        self.base: str | None = None
        self._url, self._max_links = url, max_links
        self._links: LinkCollector
        self._directives: list[str] = []
        self._declared_language: str | None = None

    def read(self, root: Element | None) -> str:
        """Takes in a tree's metadata and links, and returns its text."""
        document = self.document
        assert root is not None
        document.lang = document.lang or _own_language(root)
        if document.title is None:
            titles = (each for each in root.iter_elements("title") if each.namespace is Namespace.HTML)
            title = next((each for each in titles if not each.closest("template")), None)
            document.title = None if title is None else _collapsed(title.text, MAX_FIELD)
        text.remove_unshown(root)
        text.flatten(root, _SILENT)
        if not document.base:
            href = base_of(root) if self.base is None else self.base
            document.base = _base(href, self._url, document.encoding)
            self._links = LinkCollector(self._url, document.base, document.encoding, self._max_links)
        self._read_links(list(root.iter_elements(_TELLING)))
        text.flatten(root, _INLINE)
        return text.lines_of(root)

    def _read_links(self, elements: list[Element]) -> None:
        add = self._links.add
        for element in elements:
            if element.tag != "a":
                self._read_other(element)
            elif (href := element.attr("href")) is not None or (href := element.attr("xlink:href")) is not None:
                link = add(href, "link", element.attr("rel"))
                if link is not None and not link.anchor:
                    link.anchor = _collapsed(" ".join(element.strings), MAX_ANCHOR) or _alternative_text(element)

    def _read_other(self, element: Element) -> None:
        tag, href = element.tag, element.attr("href")
        if tag == "meta":
            self._read_meta(element)
        elif tag in ("iframe", "frame"):
            if (source := element.attr("src")) and source.strip():
                self._links.add(source, "frame")
            element.clear()
        elif href is not None and tag == "link":
            self._relate(href, element.attr("rel") or "")
        elif href is not None and (link := self._links.add(href, "link", element.attr("rel"))):
            link.anchor = link.anchor or _collapsed(element.attr("alt"), MAX_ANCHOR)

    def _read_meta(self, meta: Element) -> None:
        name, equiv = (meta.attr("name") or "").strip().lower(), _equiv(meta)
        if name == "description" and self.document.description is None:
            self.document.description = _collapsed(meta.attr("content"), MAX_FIELD)
        elif name in ("robots", TOKEN):
            self._directives += directives(meta.attr("content") or "")
        elif equiv == "refresh":
            self._refresh(meta.attr("content") or "")
        elif equiv == "content-language":
            self._declared_language = self._declared_language or meta.attr("content")

    def _refresh(self, content: str) -> None:
        if target := refresh_target(content):
            self._links.add(target, "refresh")

    def _relate(self, href: str, rel: str) -> None:
        relations = rel.lower().split()
        if "canonical" in relations and (link := self._links.add(href, "canonical")):
            self.document.canonical = self.document.canonical or link.url
        if not _PAGING.isdisjoint(relations):
            self._links.add(href, "link", rel)

    def finish(self, headers: Mapping[str, str]) -> Document:
        """Adds what the headers say."""
        document = self.document
        if "refresh" in headers:
            self._refresh(header_url(headers["refresh"]))
        for href, parameters in header_links(headers["link"]) if "link" in headers else ():
            if target := normalize(href, self._url):
                self._relate(target, parameters.get("rel", ""))
        document.lang = _language(document.lang or self._declared_language, headers)
        document.links, document.too_many_links = list(self._links.links.values()), self._links.too_many
        document.obey(self._directives)
        return document


def _alternative_text(anchor: Element) -> str:
    return _collapsed(
        next(filter(None, (image.attr("alt") for image in anchor.iter_elements("img"))), None), MAX_ANCHOR
    )
