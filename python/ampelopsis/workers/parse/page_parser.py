"""What one stored body gives: its document, its links and its records."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ampelopsis import __version__, readers
from ampelopsis.config import Config, extras, hooks
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.errors import AmpelopsisError
from ampelopsis.model import Link, Verdict
from ampelopsis.policy import options, parameters
from ampelopsis.readers.document import MAX_ANCHOR, Document, ParsedHtml, PartlyReadError
from ampelopsis.readers.html import routes
from ampelopsis.readers.page import Page
from ampelopsis.web import http, posts
from ampelopsis.web.urls import host_of, normalize, route_of

if TYPE_CHECKING:
    from ampelopsis.readers.extractors import Extractor

MAX_ITEM_BYTES = 50_000_000


@dataclass(slots=True)
class ParsedPage:
    """A document, with the records and links that extractors and the user's parser add to it."""

    settings: Settings
    document: Document
    body: bytes
    # The encoded options of the links that have any, by URL.
    options: dict[str, str] = field(default_factory=dict)
    # Each record's extractor, and its JSON.
    items: list[tuple[str, str]] = field(default_factory=list)
    # For a record with values that could not be read, by its place in `items`: those, as JSON.
    unread: dict[int, str] = field(default_factory=dict)
    item_bytes: int = 0
    # The URLs that @follow selects.
    followed: list[str] = field(default_factory=list)
    # The links that sign out or destroy by their text or markup, and for each whether a GET may be what does it.
    actions: dict[str, bool] = field(default_factory=dict)
    flaw: Verdict | None = None
    # An error ended the reading, so records may be missing.
    is_cut: bool = False
    # An extractor passed over markup that it could not read, and went on.
    is_partly_read: bool = False
    # The page without what ignore_changes matches, if that is set.
    watched: Document | None = None

    def add_item(self, extractor: str, record: Any, unread: Sequence[Any] = ()) -> None:
        if unread:
            self.unread[len(self.items)] = text = options.to_jsonb(unread)
            self.item_bytes += len(text)
        self.items.append((extractor, options.to_jsonb(record)))
        self.item_bytes += len(self.items[-1][1]) + 200
        if self.item_bytes > MAX_ITEM_BYTES:
            raise ValueError(f"its records are over the limit of {MAX_ITEM_BYTES:,} bytes")


class PageParser:
    """Runs a body through its reader, the extractors and the user's parser."""

    def __init__(self, rules: Rulebook, config: Config) -> None:
        extras.require_readers(rules.sections)
        self._rules = rules
        self._parsers = config.functions(rules, "parser")
        self._code = {label: hooks.fingerprint(function) for label, function in self._parsers.items()}
        self._recipes: dict[tuple[str | None, str | None], int] = {}

    def recipe(self, settings: Settings) -> int | None:
        """A digest of all besides the reader that decides what a page's records are, and what in it is a change."""
        if not (settings.extract or settings.parser or settings.ignore_changes):
            return None
        key = settings.parser, settings.ignore_changes
        if key not in self._recipes:
            made_of = [__version__, settings.extract, self._code.get(settings.parser or ""), settings.ignore_changes]
            self._recipes[key] = parameters.digest(json.dumps(made_of, sort_keys=True))
        return self._recipes[key]

    @cached_property
    def _extractors(self) -> "list[Extractor]":
        from ampelopsis.readers.extractors import Extractor

        return [Extractor(name, section) for name, section in sorted((self._rules.root.extract or {}).items())]

    def parse(self, stored: StoredFetch, body: bytes, links: list[Link] | None = None) -> ParsedPage:
        """`links` stand in for those on the page."""
        settings = self._rules.for_host(host_of(stored.url))
        headers = http.fields(stored.head)
        parsed = ParsedPage(settings, Document(), body)
        has_work = settings.parser or stored.parser or settings.extract or settings.assets or settings.ignore_changes
        page = _page(stored, headers, body, settings) if has_work else None
        # The reader takes its tree apart. Where the extractors can go before it, the page is parsed only once.
        lent = page._lend_tree() if page and settings.extract and stored.role != "asset" else None
        if page and lent:
            parsed.document = readers.declared(stored.url, headers, lent)
            self._run_extractors(parsed, page)
            del page._tree
        document, flaw = _read(stored, headers, body, settings, lent)
        parsed.document, parsed.flaw, parsed.is_cut = document, parsed.flaw or flaw, parsed.is_cut or flaw is not None
        if self._rules.may_render and stored.content_type in http.HTML:
            routes.add_links(document, body, self._rules.renders, settings.max_links)
        if self._rules.has_logins and stored.content_type in http.HTML:
            from ampelopsis.readers.login.actions import actions_on_page

            found = actions_on_page(stored.url, headers.get("content-type"), body)
            parsed.actions = {url: acts for url, acts in found.items() if self._rules.guards_actions(host_of(url))}
        if stored.role == "asset":
            document.links = []
        if links is not None:
            on_page = {link.url: link for link in document.links}
            given = (
                link
                if link.anchor or link.url not in on_page
                else dataclasses.replace(link, anchor=on_page[link.url].anchor)
                for link in links
            )
            document.links = list(_split_results(parsed, "page_crawled", given))
        if page:
            if settings.extract and stored.role != "asset" and not lent:
                self._run_extractors(parsed, page)
            page.title, page.description, page.lang = document.title, document.description, document.lang
            page.text, page._links = document.text, document.links
            self._run_hooks(parsed, page, stored)
        if document.too_many_links and not parsed.flaw:
            parsed.flaw = Verdict("too_many_links", f"only its first {len(document.links):,} links are kept")
        return parsed

    def _run_extractors(self, parsed: ParsedPage, page: Page) -> None:
        """Of the document they need only its language, base and encoding."""
        page.lang = parsed.document.lang
        with _keeping_errors(parsed):
            for extractor in self._extractors:
                with _noting_flaw(parsed, extractor):
                    for record in extractor.records(page, parsed.document):
                        parsed.add_item(extractor.name, record, getattr(record, "unread", ()))
                with _noting_flaw(parsed, extractor):
                    parsed.followed += extractor.links(page, parsed.document)

    def _run_hooks(self, parsed: ParsedPage, page: Page, stored: StoredFetch) -> None:
        """Finds assets and applies ignore_changes. The user's code goes last, since it may change the page."""
        settings, document = parsed.settings, parsed.document
        is_page, is_html = stored.role != "asset", page.content_type in http.HTML
        links, needed = list(document.links), []
        with _keeping_errors(parsed):
            if settings.assets and ((is_html and is_page) or page.content_type == "text/css"):
                from ampelopsis.readers import assets

                urls = (normalize(each, document.base, document.encoding) for each in assets.of(page) if each.strip())
                needed = [Link(url, kind="asset") for url in dict.fromkeys(urls) if url and url != page.url]
            if settings.ignore_changes and is_html:
                from ampelopsis.readers.ignored_text import read_without

                parsed.watched = read_without(page, settings.ignore_changes)
            if stored.parser and not settings.parser:
                raise ValueError(f"its parser is {stored.parser}, and the setting parser names no file")
            if settings.parser and (is_page or stored.parser):
                links = []
                function = self._parsers[settings.parser]
                function = hooks.beside(function, stored.parser) if stored.parser else function
                for link in _split_results(parsed, getattr(function, "__name__", "parser"), function(page)):
                    links.append(link)
        if parsed.followed:
            taken = {link.url for link in links if not link.nofollow}
            links += (link for link in _split_results(parsed, "@follow", parsed.followed) if link.url not in taken)
        document.too_many_links |= len(links) + len(needed) > settings.max_links
        document.links = (links + needed)[: settings.max_links]


@contextmanager
def _noting_flaw(parsed: ParsedPage, extractor: "Extractor") -> Iterator[None]:
    """What an extractor could only partly read becomes the page's flaw, and stops nothing else."""
    try:
        yield
    except PartlyReadError as error:
        parsed.flaw = parsed.flaw or Verdict("parse_error", f"[extract:{extractor.name}]: {error}")
        parsed.is_partly_read = True


@contextmanager
def _keeping_errors(parsed: ParsedPage) -> Iterator[None]:
    """An error becomes the page's flaw, and what came before it is kept."""
    try:
        yield
    except AmpelopsisError:
        raise
    except (Exception, SystemExit) as error:
        parsed.flaw, parsed.is_cut = Verdict("parse_error", hooks.trace(error)), True


def _page(stored: StoredFetch, headers: Mapping[str, str], body: bytes, settings: Settings) -> Page:
    """As it is before it has been read."""
    return Page(
        url=stored.url,
        host=host_of(stored.url),
        status=stored.status,
        content_type=stored.content_type,
        headers={name: value.replace("\n", ", ") for name, value in headers.items()},
        depth=stored.depth,
        fetched_at=stored.fetched_at,
        title=None,
        description=None,
        lang=None,
        text=None,
        meta=stored.meta,
        body=body,
        _documents=settings.documents,
        _content=settings.content_options,
    )


def _read(
    stored: StoredFetch, headers: Mapping[str, str], body: bytes, settings: Settings, tree: ParsedHtml | None
) -> tuple[Document, Verdict | None]:
    """A document that cannot be read is an empty one with a flaw, so that the user's parser still gets its body."""
    documents = settings.documents and stored.role != "asset"
    try:
        return readers.read(stored.content_type, stored.url, headers, body, settings.max_links, documents, tree), None
    except ValueError as error:
        if stored.content_type not in readers.DOCUMENT_READERS:
            raise
        empty = readers.read(stored.content_type, stored.url, headers, body)
        empty.reader = readers.version(stored.content_type, documents)
        return empty, Verdict("parse_error", str(error))


def _split_results(parsed: ParsedPage, name: str, results: Any) -> Iterator[Link]:
    """Keeps the records among a parser's results, and yields its distinct links."""
    document = parsed.document
    on_page = {(link.url, link.kind) for link in document.links}
    seen: set[tuple[str, str]] = set()
    is_many = isinstance(results, Iterable) and not isinstance(results, str | Mapping)
    for result in results if is_many else [results]:
        result = Link(result) if isinstance(result, str) else result
        if isinstance(result, Link):
            if not (url := normalize(result.url, document.base, document.encoding)):
                continue
            if post := posts.of(result):
                url += posts.fragment(post)
            elif parsed.settings.render != "never":
                url += route_of(result.url)
            kind = result.kind if (url, result.kind) in on_page else "parser"
            if encoded := options.of(result, post and posts.to_text(post)):
                parsed.options[url] = encoded
            if (url, kind) not in seen:
                seen.add((url, kind))
                anchor = " ".join(result.anchor.split())[:MAX_ANCHOR]
                yield Link(url, anchor=anchor, kind=kind, nofollow=bool(result.nofollow))
            if len(seen) > parsed.settings.max_links:
                return
        elif isinstance(result, Mapping) or dataclasses.is_dataclass(result):
            parsed.add_item(name, result)
        elif result is not None:
            raise TypeError(f"{name} must yield links and dicts, not {type(result).__name__}")
