"""From a page's bytes to its Content: parse, prepare, choose what to keep, and write it."""

from turbohtml import Element

from ampelopsis.readers.document import Content, ContentOptions
from ampelopsis.readers.html import tree
from ampelopsis.readers.markdown.addresses import Addresses
from ampelopsis.readers.markdown.blocks import MarkdownWriter
from ampelopsis.readers.markdown.code import LANGUAGE
from ampelopsis.readers.markdown.inline import Spans
from ampelopsis.readers.markdown.main_content import keep_main
from ampelopsis.readers.markdown.metadata import read_metadata
from ampelopsis.readers.markdown.prepare import prepare
from ampelopsis.web.urls import normalize

_DEFAULTS = ContentOptions()


def convert(url: str, content_type: str | None, body: bytes, options: ContentOptions = _DEFAULTS) -> Content:
    """Raises ValueError if a selector cannot be used, or content_selector matches nothing."""
    encoding, markup = tree.decode(body, content_type, url)
    content, writer, matched = Content(), None, False
    for page in tree.nested_trees(markup):
        root = page.root
        assert root is not None
        read_metadata(root, content)
        prepare(root)
        if writer is None:
            href = next(filter(None, (base.attr("href") for base in root.iter_elements("base"))), "")
            writer = MarkdownWriter(Spans(Addresses(normalize(href, url, encoding) or url, encoding)))
        chosen = _choose(root, options, content.title)
        matched |= bool(chosen)
        for element in chosen:
            writer.add(element)
    if options.selector and not matched:
        raise ValueError(f"content_selector matches nothing: {options.selector}")
    if writer:
        content.markdown, content.places = writer.finish()
    return content


def _choose(root: Element, options: ContentOptions, title: str | None) -> list[Element]:
    if options.exclude:
        for element in _outermost(root, options.exclude, "content_exclude"):
            element.extract()
    if options.selector:
        return list(map(_with_listing, _outermost(root, options.selector, "content_selector")))
    if (body := next(root.iter_elements("body"), None)) is None:
        return []
    if not options.keep_all:
        keep_main(body, title)
    return [body]


def _with_listing(element: Element) -> Element:
    """A part of a listing is still one."""
    if element.tag != "pre" and (pre := element.closest("pre")):
        return element.wrap(Element("pre", {LANGUAGE: pre.attr(LANGUAGE) or ""}))
    return element


def _outermost(root: Element, selector: str, setting: str) -> list[Element]:
    """The matches that are not within another."""
    try:
        matches = list(root.children) if root.matches(selector) else root.select(selector)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{setting} cannot be used: {selector} ({error})") from None
    found = set(matches)
    return [each for each in matches if isinstance(each, Element) and found.isdisjoint(each.ancestors)]
