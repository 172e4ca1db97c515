"""How two versions of a page differ. Both bodies are read by today's code, so that only the page's own changes show."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ampelopsis import readers
from ampelopsis.config import Config
from ampelopsis.config.settings import Settings
from ampelopsis.db import history, rules
from ampelopsis.db.history import VersionContent
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.policy.options import to_jsonb
from ampelopsis.readers.page import Page
from ampelopsis.store.bodies import Unpacker, unpacker_for
from ampelopsis.text.line_diff import hunks
from ampelopsis.web import http
from ampelopsis.web.urls import host_of


@dataclass
class _Version:
    title: str | None
    description: str | None
    text: str | None
    # A line for each record.
    items: list[str]
    links: list[str] = field(default_factory=list)

    def lines(self, other: "_Version") -> list[str]:
        """A line for each block and record; and for the description and each link, if the `other` version lacks it."""
        lines = [f"title: {self.title}"] * bool(self.title)
        lines += [f"description: {self.description}"] * (self.description not in (None, "", other.description))
        lines += self.text.split("\n") if self.text else []
        shared = set(other.links)
        return lines + self.items + [f"link: {url}" for url in self.links if url not in shared]


def diff(session: Session, config: Config, url: str, attempts: list[int]) -> Iterator[str]:
    """Compares two versions of a URL as a unified diff. A page that has gone has no lines."""
    stored = history.contents(session, url, attempts)
    if len(stored) < 2:
        return
    old, new = (_Version(each.title, each.description, each.text, each.items) for each in stored)
    if all(each.frame for each in stored):
        settings, unpacker = rules.rulebook(session, config).for_host(host_of(url)), unpacker_for(lambda: session)
        with suppress(AmpelopsisError, ValueError):  # If a body cannot be read, what was stored of it must do.
            extract = stored[0].recipe != stored[1].recipe
            old, new = (_read_again(url, each, unpacker, settings, extract) for each in stored)
    lines = hunks(old.lines(new), new.lines(old))
    if first := next(lines, None):
        before, after = (f"{each.fetched_at.astimezone():%Y-%m-%d %H:%M:%S}" for each in stored)
        yield from (f"--- {url}\t{before}", f"+++ {url}{' (gone)' * (stored[1].change == 'gone')}\t{after}", first)
        yield from lines


def _read_again(url: str, stored: VersionContent, unpacker: Unpacker, settings: Settings, extract: bool) -> _Version:
    """With `extract` it runs the extractors too. The user's parser is never run, so its records stay as stored."""
    headers, body = http.fields(stored.head), unpacker.body_of(url, stored.dictionary_id, stored.frame or b"")
    whole = document = readers.read(stored.content_type, url, headers, body, settings.max_links, settings.documents)
    said = whole.title, whole.description, whole.lang, whole.text
    page = Page(url, host_of(url), 200, stored.content_type, dict(headers), 0, stored.fetched_at, *said, body=body)
    items = stored.items
    if extract and settings.extract:
        from ampelopsis.readers.extractors import Extractor

        items = [line for line in items if settings.parser and line.partition(": ")[0] not in settings.extract]
        for name, section in sorted(settings.extract.items()):
            records = Extractor(name, section).records(page, whole)
            items += (f"{name}: {to_jsonb(each)}" for each in records)
    if settings.ignore_changes and stored.content_type in http.HTML:
        from ampelopsis.readers.ignored_text import read_without

        document = read_without(page, settings.ignore_changes)
    # Text that was not stored, as store_text or noindex may ask, is not shown either.
    text = None if stored.text is None else document.text or ""
    links = list(dict.fromkeys(link.url for link in document.links))
    return _Version(document.title, document.description, text, items, links)
