"""Stored pages and responses, with their bodies unpacked."""

import logging
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from ampelopsis.analysis.why import explain
from ampelopsis.config import Config
from ampelopsis.config.arguments import read_argument
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.db import history, lookup, pages, rules
from ampelopsis.db.lookup import Connect
from ampelopsis.db.pages import CurrentResponse
from ampelopsis.db.session import Session
from ampelopsis.errors import AmpelopsisError
from ampelopsis.model import Moment
from ampelopsis.readers.page import Page
from ampelopsis.store.bodies import Unpacker
from ampelopsis.text import times

log = logging.getLogger(__name__)

BATCH = 50
_FIELDS = {field.name for field in fields(Page)}


def stream(connect: Connect, config: Config, unpacker: Unpacker) -> Iterator[Page]:
    """Yields every current page."""
    key, book = (0, 0), rules.rulebook(connect(), config)
    while rows := pages.after(connect(), key, BATCH):
        key = rows[-1].key
        unpacker.packs.read_ahead(row.frame for row in rows)
        for row in rows:
            yield _page(row.columns, book, unpacker)


def stored_since(connect: Connect, config: Config, unpacker: Unpacker, cursor: int) -> Iterator[tuple[int, Page]]:
    """Yields the pages that are new or changed after a cursor of the feed, each with its own cursor."""
    while entries := pages.since(connect(), cursor, BATCH):
        cursor, book = entries[-1]["cursor"], rules.rulebook(connect(), config)
        rows = [row for row in entries if row["frame"] is not None]
        unpacker.packs.read_ahead(row["frame"] for row in rows)
        for row in rows:
            yield row["cursor"], _page(row, book, unpacker)


def _page(columns: dict[str, Any], book: Rulebook, unpacker: Unpacker) -> Page:
    """Each field of Page is filled from the column of the same name."""
    known = {name: value for name, value in columns.items() if name in _FIELDS}
    body = unpacker.body_of(columns["url"], columns["dictionary_id"], columns["frame"])
    settings = book.for_host(columns["host"])
    return Page(**known, body=body, _documents=settings.documents, _content=settings.content_options)


def current_response(session: Session, config: Config, url: str) -> CurrentResponse:
    """Returns the response that is stored for a URL or for where it redirects, or raises an error that says why not."""
    if stored := pages.current_response(session, url):
        if stored.url != url:
            log.info("%s redirects to %s.", url, stored.url)
        return stored
    found = explain(session, rules.rulebook(session, config), url)
    fate = "the crawl has not seen it" if found.state == "unseen" else f"it is {found.state}"
    raise AmpelopsisError(
        f"No body is stored for {url}: {fate}{f' ({found.reason})' if found.reason else ''}. See: why URL"
    )


def dump(connect: Connect, config: Config, unpacker: Unpacker, typed: str, at: Moment | None) -> tuple[bytes, bytes]:
    """Returns the head and the body that are stored for a URL, now or `at` a time."""
    moment = None if at is None else read_argument("at", times.moment, at, False)
    url, session = lookup.url(connect, typed), connect()
    if moment is None:
        now = current_response(session, config, url)
        return now.head.encode("latin-1", "replace"), unpacker.body_of(now.url, now.dictionary_id, now.frame)
    past = history.response_at(session, url, moment) or history.response_at(
        session, explain(session, rules.rulebook(session, config), url).final_url, moment
    )
    if past is None or past.frame is None:
        cause = "keep_history has let that version go" if past else "the crawl had no copy then"
        raise AmpelopsisError(f"No body is stored for {url} at {moment:%Y-%m-%d %H:%M:%S}: {cause}. See: why URL")
    return past.head.encode("latin-1", "replace"), unpacker.body_of(url, past.dictionary_id, past.frame)
