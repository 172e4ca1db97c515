"""What the extractors and the user's parser have found, or would find on one page."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ampelopsis.analysis.pages import current_response
from ampelopsis.config import Config, hooks
from ampelopsis.config.settings import Settings
from ampelopsis.db import lookup, pages, rules
from ampelopsis.db.lookup import Connect
from ampelopsis.db.records.parsing import StoredFetch
from ampelopsis.db.session import Session
from ampelopsis.model import Link
from ampelopsis.store.bodies import Unpacker
from ampelopsis.text.figures import counted

if TYPE_CHECKING:
    from ampelopsis.workers.parse.page_parser import ParsedPage

log = logging.getLogger(__name__)

RECORDS_AT_ONCE = 200


@dataclass
class Extraction:
    # Records on current pages, by extractor.
    records: dict[str, int] = field(default_factory=dict)
    # A sentence for each extractor, or field, that matches nowhere.
    misses: list[str] = field(default_factory=list)
    # A sentence for each field with values that could not be read as its type.
    unread: list[str] = field(default_factory=list)


@dataclass
class Trial:
    """What parsing a stored page would give."""

    url: str
    title: str | None
    links: list[Link]
    # Each record's extractor, and its data.
    items: list[tuple[str, Any]]
    error: str | None
    # A sentence for each value that could not be read as its field's type.
    unread: list[str] = field(default_factory=list)


def survey(session: Session, settings: Settings) -> Extraction:
    """Counts each extractor's records, and finds the extractors and fields that match on no page."""
    from ampelopsis.readers.extractors import Extractor

    sections = settings.extract or {}
    rows = pages.extractor_counts(session, list(sections))
    found = Extraction({row.extractor: row.records for row in rows})
    filled = {row.extractor: row.filled_fields for row in rows}
    unread = pages.unread_fields(session) if sections else []
    for name, section in sorted(sections.items()):
        if not (extractor := Extractor(name, section)).gives_records:
            continue
        if name not in filled:
            found.misses.append(f"[extract:{name}] matches on no page.")
        elif empty := [each for each in extractor.fields if each not in filled[name]]:
            is_matched = any(row.extractor == name and row.field in empty for row in unread)
            what = "a readable value" if is_matched else "a match"
            found.misses.append(f"[extract:{name}]: no page has {what} for {', '.join(empty)}.")
    for row in unread:
        values = counted(row.number, f"value of {row.field} is", f"values of {row.field} are")
        found.unread.append(
            f"[extract:{row.extractor}]: {values} null, such as {row.text[:80]!r} on {row.url}: {row.problem}."
        )
    return found


def records(connect: Connect, extractor: str | None) -> Iterator[Any]:
    """Yields the records of current pages, in each page's order. It warns if a name has none and others have."""
    key = pages.RecordKey()
    while rows := pages.records_after(connect(), extractor, key, RECORDS_AT_ONCE):
        key = rows[-1][0]
        yield from (data for _, data in rows)
    if key == pages.RecordKey() and (others := [row.extractor for row in pages.extractor_counts(connect(), [])]):
        log.warning("There are no records of %r. The crawl has some of: %s.", extractor, ", ".join(others))


def try_parse(connect: Connect, config: Config, unpacker: Unpacker, typed: str) -> Trial:
    """Parses one stored page as a parser with these settings would, and stores nothing."""
    from ampelopsis.workers.parse.page_parser import PageParser

    url, session = lookup.url(connect, typed), connect()
    response = current_response(session, config, url)
    stored = StoredFetch(**response._asdict())
    hooks.forget()
    parser = PageParser(rules.rulebook(session, config, foresee=True), config)
    reading = parser.parse(stored, unpacker.body_of(response.url, response.dictionary_id, response.frame))
    return trial_of(response.url, reading)


def trial_of(url: str, reading: "ParsedPage") -> Trial:
    items = [(extractor, json.loads(data)) for extractor, data in reading.items]
    error = reading.flaw.detail if reading.flaw else None
    unread = [
        f"[extract:{items[n][0]}]: {name} is null for {text[:80]!r}: {problem}."
        for n, values in reading.unread.items()
        for name, text, problem in json.loads(values)
    ]
    return Trial(url, reading.document.title, reading.document.links, items, error, unread)
